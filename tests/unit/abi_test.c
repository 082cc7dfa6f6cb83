/* Our own declarations of CUDA's structures agree with the toolkit's. */
#include "interpose/table/table.h"
#include "interpose/translate/newer_types.h"
#include "tests/support/test.h"

#include <cuda_runtime_api.h>
#include <stddef.h>

#if __has_include(<EGL/egl.h>)
#include <cudaEGL.h>
#include <cuda_egl_interop.h>
#define HAVE_EGL
#endif

#define ASSERT_SAME_PLACE(theirs, their_member, ours, our_member)                                  \
    ASSERT_EQ(offsetof(theirs, their_member), offsetof(ours, our_member))

TEST structures_passed_by_value_have_their_sizes(void)
{
    ASSERT_EQ(sizeof(dim3), sizeof(parameter_dim3));
    ASSERT_EQ(sizeof(struct cudaExtent), sizeof(parameter_extent));
    ASSERT_EQ(sizeof(struct cudaPitchedPtr), sizeof(parameter_pitched_pointer));
    ASSERT_EQ(sizeof(CUipcEventHandle), sizeof(parameter_ipc_handle));
    ASSERT_EQ(sizeof(CUmemLocation), sizeof(word));
    PASS();
}

TEST egl_frames_have_their_sizes(void)
{
#ifdef HAVE_EGL
    ASSERT_EQ(sizeof(CUeglFrame), sizeof(parameter_driver_egl_frame));
    ASSERT_EQ(sizeof(cudaEglFrame), sizeof(parameter_runtime_egl_frame));
    PASS();
#else
    SKIPm("EGL's headers are not installed");
#endif
}

TEST runtime_and_driver_keep_the_stream_in_one_place(void)
{
    ASSERT_SAME_PLACE(cudaLaunchConfig_t, stream, CUlaunchConfig, hStream);
    ASSERT_SAME_PLACE(cudaGraphInstantiateParams, uploadStream, CUDA_GRAPH_INSTANTIATE_PARAMS,
                      hUploadStream);
    ASSERT_EQ((int)cudaGraphInstantiateFlagUpload, (int)CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD);
    PASS();
}

TEST newer_structures_agree(void)
{
#if CUDA_VERSION >= 12080
    ASSERT_EQ(sizeof(CUmemcpyAttributes), sizeof(struct batch_attributes));
    ASSERT_EQ(sizeof(CUDA_MEMCPY3D_BATCH_OP), sizeof(struct batch_copy_3d));
    ASSERT_SAME_PLACE(CUDA_MEMCPY3D_BATCH_OP, dst, struct batch_copy_3d, destination);
    ASSERT_SAME_PLACE(CUDA_MEMCPY3D_BATCH_OP, extent.depth, struct batch_copy_3d, depth);
    ASSERT_SAME_PLACE(CUDA_MEMCPY3D_BATCH_OP, srcAccessOrder, struct batch_copy_3d, source_order);
    ASSERT_SAME_PLACE(CUmemcpy3DOperand, op.ptr.layerHeight, struct batch_operand, layer_height);
    ASSERT_SAME_PLACE(CUgraphNodeParams, kernel.kern, struct any_node_parameters, kernel.kern);
    ASSERT_SAME_PLACE(CUgraphNodeParams, memset.height, struct any_node_parameters, memset.height);
    ASSERT_SAME_PLACE(CUgraphNodeParams, memcpy.copyParams, struct any_node_parameters,
                      copy.parameters);
    ASSERT_EQ(sizeof(CUgraphEdgeData), EDGE_DATA_BYTES);
    ASSERT_EQ((int)CU_MEMCPY_OPERAND_TYPE_POINTER, OPERAND_POINTER);
    ASSERT_EQ((int)CU_LAUNCH_ATTRIBUTE_LAUNCH_COMPLETION_EVENT, ATTRIBUTE_LAUNCH_COMPLETION_EVENT);
    PASS();
#else
    SKIPm("the toolkit is older than 12.8");
#endif
}

GREATEST_MAIN_DEFS();

int main(int argc, char **argv)
{
    GREATEST_MAIN_BEGIN();
    RUN_TEST(structures_passed_by_value_have_their_sizes);
    RUN_TEST(egl_frames_have_their_sizes);
    RUN_TEST(runtime_and_driver_keep_the_stream_in_one_place);
    RUN_TEST(newer_structures_agree);
    GREATEST_MAIN_END();
}
