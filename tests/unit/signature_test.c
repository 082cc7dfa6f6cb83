/* Reading the constness of parameters from mangled names. */
#include "src/model/kernel/signature.h"
#include "src/support/common.h"
#include "tests/support/test.h"

/* One letter for each parameter: a Pointer, a pointer to Const, or anything else. */
static const char *read_types(const char *mangled, size_t count)
{
    static char letters[16];
    enum parameter_type types[sizeof letters];
    if (!signature_read(mangled, types, count))
        return "unread";
    for (size_t i = 0; i < count; i++)
        letters[i] = "-PC"[types[i]];
    letters[count] = '\0';
    return letters;
}

static const struct {
    const char *mangled, *types;
} examples[] = {
    {"_Z2k0v", ""},
    {"_Z2k1PKiPii", "CP-"},
    {"_Z2k2PKfS0_PfS1_", "CCPP"},
    {"_Z2k3PVKiPViPPKiPKPiPA4_S3_", "CPPCC"},
    {"_ZN1a1b2k4ENS0_1SEPKS1_PS1_S3_", "-CPC"},
    {"_Z2k5IfEvPKT_PS0_S0_", "CP-"},
    {"_Z2k6IKiEvPT_Pi", "CP"},
    {"_Z2k7IPKiPiEvT_T0_S3_", "CPC"},
    {"_Z2k8IJPKifPcEEviDpT_", "-C-P"},
    {"_Z2k9IJifEEvDpPKT_Pi", "CCP"},
    {"_Z3k10ILi4EiENSt9enable_ifIXaagtT_Li2EsrSt11is_integralIT0_E5valueEvE4typeEPKS2_St5arrayIPS2_"
     "XT_EES9_",
     "C-P"},
    {"_Z3k11IZ4hostPKiEUlPKfE_EvT_PKdPdS7_", "-CPC"},
    {"_ZN12_GLOBAL__N_13k12EPFvPKiES1_", "PC"},
};

TEST example_is_read(size_t index)
{
    const char *types = examples[index].types;
    ASSERT_STR_EQ(types, read_types(examples[index].mangled, strlen(types)));
    PASS();
}

TEST count_must_match_the_drivers(void)
{
    ASSERT_STR_EQ("unread", read_types("_Z1kPKiPi", 1));
    ASSERT_STR_EQ("unread", read_types("_Z1kPKiPi", 3));
    PASS();
}

TEST other_text_is_refused(void)
{
    static const char *const texts[] = {NULL,      "",         "saxpy",    "_Z",
                                        "_Z99kPi", "_Z1kPS5_", "_Z1kIiEv", "_Z1kP"};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        ASSERT_STR_EQ("unread", read_types(texts[i], 1));
    PASS();
}

TEST deep_nesting_is_refused(void)
{
    static char name[100000] = "_Z1k";
    memset(name + 4, 'P', sizeof name - 6);
    name[sizeof name - 2] = 'i';
    ASSERT_STR_EQ("unread", read_types(name, 1));
    PASS();
}

SUITE(signature)
{
    for (size_t i = 0; i < COUNT_OF(examples); i++) {
        greatest_set_test_suffix(examples[i].mangled);
        RUN_TEST1(example_is_read, i);
    }
    RUN_TEST(count_must_match_the_drivers);
    RUN_TEST(other_text_is_refused);
    RUN_TEST(deep_nesting_is_refused);
}

GREATEST_MAIN_DEFS();

int main(int argc, char **argv)
{
    GREATEST_MAIN_BEGIN();
    RUN_SUITE(signature);
    GREATEST_MAIN_END();
}
