# `make demo ARGS='robot:=seven_axis rviz:=true'` passes settings on; so does `make gazebo`.
PYTHON ?= python3
CONDA ?= $(firstword $(foreach tool,micromamba mamba conda,$(shell command -v $(tool))))
GAZEBO := $(CONDA) run -p $(CURDIR)/.gazebo
STOCK := HOME=$(CURDIR)/.stock PYTHONPATH=$(CURDIR) .stock/bin/python
STOCK_TESTS := test_stock.py test_meshes.py test_gptd_engine.py test_gptd_stability.py \
    test_reach_task.py::test_batched_kinematics_equal_pinocchios

# With ROS 2 sourced, use it. Otherwise take rclpy from the extra [ros].
ifdef ROS_DISTRO
VENV_OPTIONS := --system-site-packages
EXTRAS := test,lint
else
EXTRAS := ros,test,lint
endif

.PHONY: demo test lint bench gazebo test-gazebo test-stock setup setup-bench setup-gazebo setup-stock

demo: setup
	@.venv/bin/arm_learning run reach $(ARGS)

test: setup
	.venv/bin/python -m pytest $(ARGS)

lint: setup
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports

bench: setup-bench
	@.venv/bin/python benchmarks $(ARGS)

gazebo: setup-gazebo
	@$(GAZEBO) arm_learning run reach backend:=gazebo $(ARGS)

test-gazebo: setup-gazebo
	$(GAZEBO) python -c 'import gz.sim8'
	$(GAZEBO) python -m pytest -m gazebo $(ARGS)

# On what Ubuntu 24.04 ships, which has no Numba: whole runs, and the BLAS twins' own tests.
test-stock: setup-stock
	$(STOCK) -c 'from arm_learning.compiling import HAS_NUMBA; assert not HAS_NUMBA'
	$(STOCK) -m pytest $(addprefix test/,$(STOCK_TESTS)) $(ARGS)

setup: .venv/installed
setup-bench: .venv/peers
setup-gazebo: .gazebo/installed
setup-stock: .stock/installed

.venv/installed: setup.py
	test -x .venv/bin/pip || $(PYTHON) -m venv $(VENV_OPTIONS) .venv
	.venv/bin/pip install --quiet --editable '.[$(EXTRAS)]'
	@touch $@

.venv/peers: .venv/installed
	.venv/bin/pip install --quiet --editable '.[bench]'
	@touch $@

.gazebo/installed: setup.py
	@test -n "$(CONDA)" || { echo "Gazebo comes from conda-forge: install micromamba, mamba or conda"; exit 2; }
	test -x .gazebo/bin/gz || $(CONDA) create --yes --quiet --prefix $(CURDIR)/.gazebo --override-channels \
	    --channel conda-forge python=3.11 pip gz-sim8 gz-math7-python sdformat14-python
	.gazebo/bin/pip install --quiet --editable '.[ros,test]'
	@touch $@

# PyPI's Pinocchio needs NumPy 2, so it comes from conda-forge. Matplotlib 3.6 has no binary for
# Python 3.12 in either, so pip builds it, unoptimised, on this environment's FreeType and qhull.
.stock/installed: test/stock/conda.txt test/stock/pip.txt
	@test -n "$(CONDA)" || { echo "Pinocchio comes from conda-forge: install micromamba, mamba or conda"; exit 2; }
	rm -rf .stock
	$(CONDA) create --yes --quiet --prefix $(CURDIR)/.stock --override-channels --channel conda-forge \
	    --file test/stock/conda.txt
	MPLSETUPCFG=$(CURDIR)/test/stock/mplsetup.cfg CPPFLAGS='-O0 -I$(CURDIR)/.stock/include/freetype2' \
	    .stock/bin/pip install --quiet --no-cache-dir --requirement test/stock/pip.txt
	@touch $@
