PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)
PEERS := postfix opendkim nsd debootstrap buildah dovecot-imapd dovecot-lmtpd dovecot-sieve prometheus postgresql \
	chromium chromium-driver nginx-light curl systemd spamc m4 libidn12 libmariadb3 libspf2-2 \
	libgnutls-dane0 libmilter1.0.1 liblockfile1 libwrap0
# These conflict with Postfix, or would start a service, so they are only unpacked. The libraries above are theirs.
UNPACKED := exim4-daemon-heavy sendmail-bin sendmail-cf spamass-milter
# A quick part of the tests that still uses every dependency.
WIDE := $(addprefix tests/,auth cli/test_feedback.py config evaluation mail model rules smtp sources store/test_store.py \
	training/test_retrain.py web integration/test_imap_source.py integration/test_store_on_postgresql.py)

.PHONY: run test lint lowest integration peers

run: $(READY)
	$(BIN)/filterd serve

# The tests start many processes, which would each compile the code where Python is told not to keep it.
# They also wait for those, so there are more runners than cores.
test: $(READY)
	$(BIN)/python -m compileall -q filterd
	$(BIN)/pytest -q -n $$(($$(nproc) * 2)) --maxprocesses 8 --dist worksteal --ignore=tests/integration

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Tries the lowest version of each dependency that pyproject.toml allows.
lowest: $(READY) peers
	$(BIN)/uv venv -q --clear --python $(BIN)/python .venv/lowest
	$(BIN)/uv pip install -q --compile-bytecode --python .venv/lowest --resolution lowest-direct -e .
	$(BIN)/uv pip install -q --python .venv/lowest -c requirements.lock psutil pytest pytest-timeout trustme
	.venv/lowest/bin/pytest -q $(WIDE)

# Installs the real programs from Debian. Postfix starts only as root.
integration: $(READY) peers .venv/peers .venv/debian13
	$(SUDO) $(BIN)/python -B -m pytest -q -p no:cacheprovider tests/integration

peers:
	@[ "$$(dpkg-query -W -f='$${db:Status-Status}\n' $(PEERS) 2>/dev/null | grep -cx installed)" = $(words $(PEERS)) ] || { \
		$(SUDO) apt-get update -q && \
		$(SUDO) env DEBIAN_FRONTEND=noninteractive apt-get install -qy --no-install-recommends $(PEERS); }

.venv/peers: | $(READY) peers
	$(SUDO) apt-get update -q
	rm -rf $@.part && mkdir $@.part
	cd $@.part && apt-get download -q $(UNPACKED) && for file in *.deb; do dpkg-deb -x $$file . && rm $$file; done
	id Debian-exim || $(SUDO) useradd --system --no-create-home --shell /usr/sbin/nologin Debian-exim
	mv $@.part $@

# For Dovecot 2.4, from the mirror that apt uses. Private mounts cannot outlive an interrupted run.
.venv/debian13: | .venv/peers
	$(SUDO) rm -rf $@.part
	$(SUDO) unshare --mount debootstrap --variant=minbase --include=dovecot-imapd,dovecot-lmtpd,dovecot-sieve,curl \
		trixie $@.part "$$(apt-get indextargets --format '$$(REPO_URI)' 'Label: Debian' | head -n 1)"
	$(SUDO) mv $@.part $@

$(READY): pyproject.toml requirements.lock
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -r requirements.lock -e .
	touch $@
