# make install, uninstall and dist. The outputs are relocatable, so they are copied as they lie.
.PHONY: install uninstall dist dist-deps dist-stage

PREFIX ?= /usr/local

# Only some shells expand the tilde in PREFIX=~/x.
home_expanded = $(if $(filter ~ ~/%,$(firstword $(1))),$(subst <start>~,$(HOME),<start>$(1)),$(1))
INSTALL_ROOT = '$(subst ','\'',$(call home_expanded,$(DESTDIR))$(call home_expanded,$(PREFIX)))'

install: all
	@mk/install.sh install $(INSTALL_ROOT) '$(BUILD)'

uninstall:
	@mk/install.sh uninstall $(INSTALL_ROOT)

# The tarball is built by conda-forge's compiler against its glibc 2.28 sysroot.
DIST_NAME := streamsan-$(VERSION)-linux-$(shell uname -m)
DIST_TOOLS := $(DEPS)/dist
DIST_STAGE := $(BUILD)/dist/$(DIST_NAME)

dist-deps:
	@$(DEPS_SCRIPT) get dist

dist-stage: dist-deps
	rm -rf $(DIST_STAGE)
	+$(SUBMAKE) install BUILD=$(BUILD)/dist/build DESTDIR= PREFIX=$(DIST_STAGE) \
	    CC=$(DIST_TOOLS)/bin/gcc CXX=$(DIST_TOOLS)/bin/g++ AR=$(DIST_TOOLS)/bin/ar \
	    DEPS_LIBRARIES=$(DIST_TOOLS) SANITIZER_FALLBACK= LDFLAGS=-Wl,--build-id \
	    CFLAGS='$(CFLAGS) -ffile-prefix-map=$(CURDIR)=.'
	mk/seal-dist.sh $(DIST_TOOLS) $(DIST_STAGE)

dist: dist-stage
	tar -C $(BUILD)/dist --owner=0 --group=0 --sort=name -czf $(BUILD)/$(DIST_NAME).tar.gz $(DIST_NAME)
	@echo "wrote $(BUILD)/$(DIST_NAME).tar.gz"
