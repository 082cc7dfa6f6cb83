# The replacements for cuDF's stream checker, built wherever there is a C++ compiler.
CUDF_MODES := cudf testing
CUDF_PREFIX := $(BUILD)/lib/streamsan/cudf/libcudf_identify_stream_usage_mode_
CUDF_DROP_INS := $(CUDF_MODES:%=$(CUDF_PREFIX)%.so)
CXXFLAGS ?= -O2 -g

all: $(if $(shell command -v $(firstword $(CXX))),$(CUDF_DROP_INS))

$(call objects,$(wildcard interpose/cudf/*.cpp)): $(BUILD)/obj/%.o: %.cpp
	@mkdir -p $(@D)
	$(CXX) $(OWN_CPPFLAGS) -isystem $(CUDA_INCLUDE) $(CPPFLAGS) -std=c++17 -fPIC \
	    -fvisibility=hidden $(WARNINGS) $(CXXFLAGS) -MMD -MP -c $< -o $@

# The checker is a filtee, not a dependency: the dynamic linker puts a filtee just before its filter
# in the look-up order, and a dependency after libc and the CUDA libraries.
# With DT_RPATH the program's own DT_RPATH still counts, so a conda Python gets its own libstdc++.
$(CUDF_DROP_INS): $(CUDF_PREFIX)%.so: $(BUILD)/obj/interpose/cudf/mode_%.o \
    $(call objects,interpose/cudf/policy interpose/cudf/stream) interpose/cudf/exports.map
	@mkdir -p $(@D)
	$(CXX) $(CXXFLAGS) $(LDFLAGS) -shared -o $@ $(filter %.o,$^) -ldl \
	    -Wl,-soname,$(@F),--version-script=interpose/cudf/exports.map,--filter=$(notdir $(LIBRARY)) \
	    -Wl,--disable-new-dtags,-rpath,'$$ORIGIN:$$ORIGIN/../..'
