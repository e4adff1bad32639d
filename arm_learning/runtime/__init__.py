"""What any run needs: its folder, its processes, its status records, the findings of `check`."""
