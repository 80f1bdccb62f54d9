VERSION := $(shell cat .python-version)
BIN := .venv/bin
VENV_PYTHON := $(BIN)/python$(VERSION)
IS_SUPPORTED := -c 'import sys; sys.exit(sys.version_info[:2] != tuple(map(int, "$(VERSION)".split("."))))'
PIP_INSTALL := $(VENV_PYTHON) -m pip install --quiet --disable-pip-version-check

# uv is several times faster, but ignores pip's configuration, such as a proxy or a mirror.
define install_project
	$(PIP_INSTALL) --upgrade uv && \
	$(BIN)/uv pip install --quiet --python $(VENV_PYTHON) --constraint constraints.txt --editable $(1) || \
	{ echo "uv failed. Retrying with pip."; $(PIP_INSTALL) --constraint constraints.txt --editable $(1); }
endef

# uv leaves compiling to the first import. Without the cache, every process recompiles torch.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run kinect test lint cache-bodies cache-networks benchmark constraints

# For example: make run ARGS="take.mcap --mode rgb"
run: .venv/installed
	$(BIN)/kinpose $(ARGS)

# PREFIX is where libfreenect2 is installed, if not in /usr/local.
kinect: .venv/installed
	$(BIN)/python -m kinpose.device.kinect.install $(if $(PREFIX),"$(PREFIX)")

# The caches fill while the linters run, so that the two test workers do not both fill them.
test: export OMP_NUM_THREADS := 1
test: .venv/installed-dev
	@$(BIN)/python -m kinpose.app.display
	@$(MAKE) --no-print-directory --jobs 2 lint cache-bodies cache-networks
	$(BIN)/pytest --numprocesses 2 --dist worksteal $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

cache-bodies: .venv/installed-dev
	$(BIN)/python tests/bake_bodies.py

cache-networks: .venv/installed
	$(BIN)/kinpose bench --frames 2 >/dev/null

benchmark: .venv/installed
	$(BIN)/kinpose bench
	$(BIN)/python benchmarks/kinect.py

# Pins the latest releases. Each build of torch selects its own CUDA packages, so they are omitted.
constraints: .venv/installed
	$(BIN)/uv pip compile pyproject.toml --quiet --all-extras --universal --upgrade \
		--no-header --no-annotate --output-file .venv/resolution.txt
	{ echo "# The tested versions, from \`make constraints\`. pyproject.toml holds the ranges."; \
	  grep -Ev '^(cuda-|nvidia-|(pip|setuptools|triton)==)' .venv/resolution.txt | cut -d ' ' -f 1; \
	} > constraints.txt

.venv/installed: pyproject.toml constraints.txt .venv/pyvenv.cfg
	@echo "Installing kinpose into .venv. The first time, this downloads about 3 GB."
	@$(call install_project,.)
	@touch $@

.venv/installed-dev: pyproject.toml constraints.txt .venv/pyvenv.cfg
	@echo "Installing kinpose and its test tools into .venv."
	@$(call install_project,".[dev]")
	@touch $@ .venv/installed

# An environment of another version, or one whose interpreter is gone, is out of date.
ifeq ($(realpath $(VENV_PYTHON)),)
.PHONY: .venv/pyvenv.cfg
endif

# PYTHON names the interpreter. Otherwise it is searched for on PATH, and then requested from uv.
.venv/pyvenv.cfg:
	@python=; for candidate in $(if $(PYTHON),"$(PYTHON)",python$(VERSION) python3 python); do \
		"$$candidate" $(IS_SUPPORTED) 2>/dev/null && python=$$candidate && break; \
	done; \
	if [ -z "$$python$(PYTHON)" ] && command -v uv >/dev/null; then \
		python=$$(uv run --quiet --no-project --python $(VERSION) python -c 'import sys; print(sys._base_executable)'); \
	fi; \
	if [ -z "$$python" ]; then \
		echo "kinpose needs Python $(VERSION). Install it, or install uv (pipx install uv), which downloads it; or name it: make run PYTHON=/path/to/python$(VERSION)" >&2; \
		exit 1; \
	fi; \
	if [ -e .venv ]; then echo "Replacing .venv, which is not a Python $(VERSION) environment."; fi; \
	"$$python" -m venv --clear .venv || { \
		rm -rf .venv; \
		echo "Python lacks its venv module. On Debian or Ubuntu: sudo apt-get install python$(VERSION)-venv" >&2; \
		exit 1; \
	}
