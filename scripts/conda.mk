# What the tests need and Debian lacks, from conda-forge. Without micromamba, those tests say so.

# $(call conda_fetch,PACKAGE,FOLDER under BUILD,a FILE that it brings)
conda_fetch = [ -f $(BUILD)/$(2)/$(3) ] || ! command -v micromamba >/dev/null || \
	scripts/as-user micromamba create -q -y -p $(abspath $(BUILD))/$(2) -c conda-forge $(1) || true

.PHONY: itt-stub actionlint
test-setup test-kernels: itt-stub
test-setup: actionlint

itt-stub:
	@$(call conda_fetch,ittapi-static,ittapi,lib/libittnotify.a)

actionlint:
	@$(call conda_fetch,actionlint,actionlint,bin/actionlint)
