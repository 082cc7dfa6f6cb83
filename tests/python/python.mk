# Each NAME_test.py here runs as $(BUILD)/tests/NAME_test, beside the C test programs.
$(call test_programs,$(PYTHON_TESTS)): $(BUILD)/tests/%: tests/python/%.py
	@mkdir -p $(@D)
	printf '#!/bin/sh\nexec tests/python/run.sh "%s" "%s" $< "$$@"\n' \
	    '$(abspath $(BUILD))' '$(abspath $(DEPS))' >$@
	chmod +x $@

python_api_NEEDS := standin
pytest_plugin_NEEDS := standin
pip_install_NEEDS := standin
spark_NEEDS = standin $(call cuda_outputs,hosts/libjni.so,static)
