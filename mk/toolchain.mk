# Where the CUDA toolkit and the libraries are. mk/deps.sh puts what the machine lacks into $(DEPS).
DEPS ?= $(CURDIR)/.deps

ifeq ($(origin CUDA_HOME),command line)
CUDA_CANDIDATES := $(CUDA_HOME)
else
CUDA_CANDIDATES := $(CUDA_HOME) $(patsubst %/bin/nvcc,%,$(realpath $(shell command -v nvcc))) \
    /usr/local/cuda /usr $(CONDA_PREFIX)
endif
CUDA_FOUND := $(or $(shell mk/find-cuda.sh $(CUDA_CANDIDATES) $(DEPS)/cuda), \
    $(addprefix $(firstword $(CUDA_CANDIDATES)),/. /include /lib64))
override CUDA_HOME := $(word 1,$(CUDA_FOUND))
CUDA_INCLUDE ?= $(word 2,$(CUDA_FOUND))
CUDA_LIB ?= $(word 3,$(CUDA_FOUND))
NVCC ?= $(CUDA_HOME)/bin/nvcc
SANITIZER_HOME ?= $(firstword $(wildcard $(addsuffix /compute-sanitizer,$(CUDA_HOME) $(DEPS)/sanitizer)) \
    $(CUDA_HOME)/compute-sanitizer)

# Libraries from conda-forge are copied to lib/streamsan, so that the outputs stay relocatable.
DEPS_LIBRARIES := $(wildcard $(DEPS)/libraries)
DEPS_CPPFLAGS := $(DEPS_LIBRARIES:%=-idirafter %/include)
DEPS_LDFLAGS := $(DEPS_LIBRARIES:%=-L%/lib -Wl,--enable-new-dtags,-rpath,'$$ORIGIN/../lib/streamsan')

export PATH := $(PATH):$(DEPS)/compilers/bin:$(DEPS)/programs/bin

# Unlike a distribution's compiler, conda-forge's gives no build id unless asked.
ifneq ($(wildcard $(DEPS)/compilers),)
override LDFLAGS += -Wl,--build-id
endif
