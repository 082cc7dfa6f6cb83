# make wheel: the Python package's source archive, and a wheel that holds the tarball's files.
.PHONY: wheel

wheel: dist-stage
	@$(DEPS_SCRIPT) get wheel
	STREAMSAN_WHEEL_TREE=$(abspath $(DIST_STAGE)) STREAMSAN_WHEEL_SYSTEM=manylinux_2_28 \
	    $(DEPS)/python/bin/python -m hatchling build --directory $(BUILD)
