# `make train PY=3.13` uses another Python, in a folder of its own and with the newest releases.
PY := 3.10
# `make train CPU=1` installs PyTorch without CUDA, from PyTorch's own index.
CPU :=
# Installs uv where it is missing.
PYTHON ?= python3

UV := $(shell uv --version >/dev/null 2>&1 && echo uv || echo .uv/bin/uv)
VENV := $(if $(filter 3.10,$(PY)),.venv,.venv-$(PY))
BIN := $(VENV)/bin
DOJO := $(BIN)/mlagents-dojo
INSTALL := $(UV) pip install --python $(VENV) $(if $(filter 1,$(CPU)),--torch-backend cpu)
MODELS := unity_project/Assets/Dojo
# Files, processes, signals, the console, the tape, and training over gRPC.
WINDOWS_TESTS := tests/windows tests/tape tests/runs/test_files.py tests/workers/test_actors.py \
	tests/wire/test_built_players.py tests/wire/test_player.py \
	tests/runs/test_replacing.py::test_a_kill_at_any_moment_leaves_the_earlier_run_or_the_new_one \
	tests/runs/test_resuming.py::test_ctrl_c_saves_the_model_and_exits_0 \
	tests/runs/test_resuming.py::test_stop_in_the_editor_saves_the_model_and_exits_0

ifeq ($(VENV),.venv)
VERSIONS := -c pins.txt
STATIC_CHECKS := lint
else
VERSIONS := --upgrade
endif

# Containers often set this, and then every start compiles PyTorch anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: setup train lint test test-windows docs bench scores race models pins

setup: $(VENV)/dev

train: $(VENV)/base
	$(DOJO) train config/dqn.yaml --run-id=maze --force --env=$(BIN)/mlagents-dojo-player --env-args --sim maze
	$(DOJO) eval results/maze/Maze.onnx --sim maze --deterministic
	@echo "The model for Unity's Model slot: $(CURDIR)/results/maze/Maze.onnx"

lint: $(VENV)/dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

test: $(VENV)/dev $(STATIC_CHECKS)
	$(BIN)/pytest -n auto --maxprocesses 8 --dist worksteal

# Under Wine.
test-windows:
	PY=3.12 OMP_NUM_THREADS=1 .ci/windows-python -m pytest $(WINDOWS_TESTS) </dev/null

# -W makes a broken link, or a page that no menu lists, an error.
docs: $(VENV)/base .venv-docs/ready
	$(BIN)/python docs/generate.py
	rm -rf site
	.venv-docs/bin/sphinx-build -W -q -c docs . site
	@echo "The manual: $(CURDIR)/site/index.html"

bench: $(VENV)/dev
	$(BIN)/python -m benchmarks.speed

scores: $(VENV)/dev
	$(BIN)/python -m benchmarks.scores

race: $(VENV)/base
	$(DOJO) pretrain results/race-encoder.pt --sim race-vision --agents 64 --force
	$(DOJO) train config/race.yaml --run-id=race-vision --force --seed=0 --sim race-vision --agents 64
	$(DOJO) eval results/race-vision/RaceVision.onnx --sim race-vision --deterministic --scripted

models: race
	$(DOJO) train config/dqn.yaml --run-id=maze --force --seed=1 --sim maze
	$(DOJO) train config/ppo.yaml --run-id=ball --force --seed=1 --sim ball
	$(DOJO) train config/dqn.yaml --run-id=arcade --force --seed=0 --sim arcade --agents 32
	$(DOJO) train config/race.yaml --run-id=race --force --seed=0 --sim race --agents 64
	cp results/maze/Maze.onnx $(MODELS)/Maze/Models
	cp results/ball/3DBall.onnx $(MODELS)/Ball/Models
	cp results/arcade/Arcade.onnx $(MODELS)/Arcade/Models
	cp results/race/Race.onnx results/race-vision/RaceVision.onnx $(MODELS)/Race/Models

# Versions only: a uv.lock would record where they were downloaded from.
pins: $(filter .uv/%,$(UV))
	$(UV) pip compile -q pyproject.toml --universal --python-version 3.10.12 --all-extras --no-header --no-annotate -o pins.txt

# PYENV_VERSION lets uv see a Python that pyenv holds.
$(VENV)/base: pyproject.toml pins.txt | $(filter .uv/%,$(UV))
	PYENV_VERSION=$(PY) $(UV) venv --allow-existing --python $(PY) $(VENV)
	$(INSTALL) $(VERSIONS) -e .
	touch $@

$(VENV)/dev: $(VENV)/base
	$(INSTALL) $(VERSIONS) -e '.[dev]'
	touch $@

# Apart from the rest, because Sphinx's Markdown parser conflicts with pins.txt on Python 3.10.
.venv-docs/ready: pyproject.toml | $(filter .uv/%,$(UV))
	PYENV_VERSION=$(PY) $(UV) venv --allow-existing --python $(PY) .venv-docs
	$(UV) pip install --python .venv-docs --group docs
	touch $@

# From outside the checkout, where .python-version cannot ask pyenv for a Python that it lacks.
.uv/bin/uv:
	cd / && $(PYTHON) -m pip install --quiet --target "$(CURDIR)/.uv" uv
