PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)
PEERS := postfix dovecot-imapd dovecot-lmtpd dovecot-sieve prometheus postgresql chromium chromium-driver \
	curl systemd

.PHONY: run test lint integration peers

run: $(READY)
	$(BIN)/filterd serve

test: $(READY)
	$(BIN)/pytest -q --ignore=tests/integration

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Installs the real programs from Debian. Postfix starts only as root.
integration: $(READY) peers
	$(SUDO) $(BIN)/python -B -m pytest -q -p no:cacheprovider tests/integration

peers:
	@[ "$$(dpkg-query -W -f='$${db:Status-Status}\n' $(PEERS) 2>/dev/null | grep -cx installed)" = $(words $(PEERS)) ] || { \
		$(SUDO) apt-get update -q && \
		$(SUDO) env DEBIAN_FRONTEND=noninteractive apt-get install -qy --no-install-recommends $(PEERS); }

$(READY): pyproject.toml requirements.lock
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -r requirements.lock -e .
	touch $@
