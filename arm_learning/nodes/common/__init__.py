"""What the nodes of every scenario share: the base node, messages, markers and frames."""
