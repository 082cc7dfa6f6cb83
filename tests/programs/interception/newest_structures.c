/* Compiles only if our declarations of the newest structures agree with CUDA's own. */
#include "interpose/translate/newer_types.h"

#include <stddef.h>

#define SAME_PLACE(theirs, their_member, ours, our_member)                                         \
    _Static_assert(offsetof(theirs, their_member) == offsetof(ours, our_member), #our_member)

#if CUDA_VERSION >= 12080
_Static_assert(sizeof(CUmemDecompressParams) == sizeof(struct decompression), "size");
SAME_PLACE(CUmemDecompressParams, dstNumBytes, struct decompression, expected_size);
SAME_PLACE(CUmemDecompressParams, dstActBytes, struct decompression, written_size);
SAME_PLACE(CUmemDecompressParams, src, struct decompression, source);
SAME_PLACE(CUmemDecompressParams, dst, struct decompression, destination);
_Static_assert(sizeof(CUmemcpyAttributes) == sizeof(struct batch_attributes), "size");
_Static_assert(sizeof(CUDA_MEMCPY3D_BATCH_OP) == sizeof(struct batch_copy_3d), "size");
#endif

#if CUDA_VERSION >= 13050
_Static_assert(sizeof(CUDA_FABRIC_COPY_BATCH_OP) == sizeof(struct fabric_copy), "size");
_Static_assert((int)CU_FABRIC_COPY_OPERAND_TYPE_POINTER == OPERAND_POINTER, "value");
SAME_PLACE(CUDA_FABRIC_COPY_BATCH_OP, dst.op.ptr.ptr, struct fabric_copy, destination.address);
SAME_PLACE(CUDA_FABRIC_COPY_BATCH_OP, size, struct fabric_copy, size);
_Static_assert((int)CU_STREAM_MEM_OP_ATOMIC_REDUCTION == MEMORY_OPERATION_REDUCTION, "value");
_Static_assert((int)CU_ATOMIC_CAPABILITY_SCALAR_64 == REDUCTION_OF_64_BITS, "value");
SAME_PLACE(CUstreamBatchMemOpParams, atomicReduction.dataType, struct reduction, data_type);
SAME_PLACE(CUstreamBatchMemOpParams, atomicReduction.address, struct reduction, address);
#endif
