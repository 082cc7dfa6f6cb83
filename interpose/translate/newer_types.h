/* Driver structures that early CUDA 12 headers lack. A checker built with those must still
 * understand a newer driver. tests/unit/abi_test.c compares these with the toolkit's. */
#pragma once

#include <cuda.h>

/* CUmemcpyAttributes */
struct batch_attributes {
    int source_order;
    CUmemLocation hints[2];
    unsigned flags;
};

/* CUmemcpy3DOperand */
enum { OPERAND_POINTER = 1 };
struct batch_operand {
    int type;
    CUdeviceptr address;
    size_t row_length, layer_height;
    size_t unused;
};

/* CUDA_MEMCPY3D_BATCH_OP */
struct batch_copy_3d {
    struct batch_operand source, destination;
    size_t width, height, depth;
    int source_order;
    unsigned flags;
};

/* CUDA_FABRIC_COPY_BATCH_OP. An operand that is no OPERAND_POINTER is a logical endpoint. */
struct fabric_copy {
    struct fabric_operand {
        int type;
        CUdeviceptr address;
        size_t unused;
    } source, destination;
    size_t size;
    unsigned flags;
};

/* CUmemDecompressParams */
struct decompression {
    size_t source_size, expected_size;
    uintptr_t written_size, source, destination;
    int unused[6];
};

/* The member of CUstreamBatchMemOpParams for MEMORY_OPERATION_REDUCTION */
enum { MEMORY_OPERATION_REDUCTION = 8, REDUCTION_OF_64_BITS = 1 << 4 /* a bit of its data type */ };
struct __attribute__((may_alias)) reduction {
    int operation, flags, function, data_type;
    CUdeviceptr address;
};

/* The start of CUgraphNodeParams */
struct any_node_parameters {
    CUgraphNodeType type;
    int reserved[3];
    union {
        CUDA_KERNEL_NODE_PARAMS kernel;
        CUDA_MEMSET_NODE_PARAMS memset;
        struct {
            int flags, reserved;
            CUcontext context;
            CUDA_MEMCPY3D parameters;
        } copy;
        CUgraph child;
        CUevent event;
    };
};

enum {
    ATTRIBUTE_LAUNCH_COMPLETION_EVENT = 12,
    EDGE_DATA_BYTES = 8, /* CUgraphEdgeData */
};
