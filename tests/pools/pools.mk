# Mocks of PyTorch and RMM in several versions, and a module that uses each. They are plain C++.
POOLS := $(BUILD)/pools
POOL_MOCK = mkdir -p $(@D) && $(CXX) -std=c++17 -g -fPIC -shared -I. -isystem $(CUDA_INCLUDE) \
    $(POOL_FLAGS_$*) $< $(filter %.so,$^) -Xlinker -soname=$(@F) -Wl,-rpath,$(abspath $(@D)) \
    $(CUDA_LINK_standin) -lcudart -o $@

POOL_FLAGS_26.6 := -DRMM_EXTRA_MEMBERS=1 -DRMM_EXPORTS_POOLS
POOL_FLAGS_26.8 := $(POOL_FLAGS_26.6) -DRMM_SPACE=_RMM_26_8
POOL_FLAGS_26.10 := $(POOL_FLAGS_26.6) -DRMM_SPACE=_RMM_26_10
POOL_FLAGS_other_name := $(POOL_FLAGS_26.6) -DRMM_SPACE=_RMM_99_2
POOL_FLAGS_other_layout := -DRMM_EXTRA_MEMBERS=3 -DRMM_EXPORTS_POOLS
POOL_FLAGS_other_abi := -DOTHER_ABI

$(POOLS)/%/librmm.so: tests/pools/rmm.cpp tests/pools/rmm.hpp | $(STANDIN_LIBRARIES)
	$(POOL_MOCK)
$(POOLS)/%/rmm_user.so: tests/pools/rmm_user.cpp $(POOLS)/%/librmm.so
	$(POOL_MOCK)
$(POOLS)/%/libc10.so: tests/pools/c10.cpp tests/pools/c10.hpp | $(STANDIN_LIBRARIES)
	$(POOL_MOCK)
$(POOLS)/%/libc10_cuda.so: tests/pools/c10_cuda.cpp $(POOLS)/%/libc10.so
	$(POOL_MOCK)
$(POOLS)/%/torch_user.so: tests/pools/torch_user.cpp $(POOLS)/%/libc10_cuda.so
	$(POOL_MOCK)
$(POOLS)/importer: tests/pools/importer.c
	$(HOST_BUILD) -ldl

pools_NEEDS := $(POOLS)/importer \
    $(foreach version,26.4 26.6 26.8 26.10 other_name other_layout,\
        $(addprefix $(POOLS)/$(version)/,librmm.so rmm_user.so)) \
    $(foreach version,2.11 other_abi,\
        $(addprefix $(POOLS)/$(version)/,libc10.so libc10_cuda.so torch_user.so))
test-build: $(pools_NEEDS)
