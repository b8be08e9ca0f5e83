PYTHON ?= python3
UV := $(shell uv --version >/dev/null 2>&1 && echo uv || echo .uv/bin/uv)
BIN := .venv/bin
MODELS := unity_project/Assets/Dojo
DOJO := $(BIN)/mlagents-dojo

# Containers often set this, and then every start compiles PyTorch anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: setup train test bench scores race models pins

setup: .venv/dev

train: .venv/base
	$(BIN)/mlagents-learn config/dqn.yaml --run-id=maze --force --env=$(BIN)/mlagents-dojo-player --env-args --sim maze
	$(DOJO) eval results/maze/Maze.onnx --sim maze --deterministic
	@echo "The model for Unity's Model slot: $(CURDIR)/results/maze/Maze.onnx"

test: .venv/dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -n auto --maxprocesses 8 --dist worksteal

bench: .venv/dev
	$(BIN)/python -m benchmarks.speed

scores: .venv/dev
	$(BIN)/python -m benchmarks.scores

race: .venv/base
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

.venv/base: pyproject.toml pins.txt | $(filter .uv/%,$(UV))
	$(UV) venv --allow-existing .venv
	$(UV) pip install --python .venv -c pins.txt -e .
	touch $@

.venv/dev: .venv/base
	$(UV) pip install --python .venv -c pins.txt -e '.[dev]'
	touch $@

# From outside the checkout, where .python-version cannot ask pyenv for a Python that it lacks.
.uv/bin/uv:
	cd / && $(PYTHON) -m pip install --quiet --target "$(CURDIR)/.uv" uv
