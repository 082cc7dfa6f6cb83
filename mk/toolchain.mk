# Where the CUDA toolkit and the libraries are.
CUDA_HOME ?= /usr/local/cuda
NVCC ?= $(CUDA_HOME)/bin/nvcc
CUDA_INCLUDE ?= $(CUDA_HOME)/include
CUDA_LIB ?= $(CUDA_HOME)/lib64
DEPS_CPPFLAGS :=
DEPS_LDFLAGS :=
