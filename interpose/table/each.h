/* EACH(f, a, b, ...) is f(1, a), f(2, b), ... for up to 11 items: a row's parameters. */
#pragma once

// clang-format off
#define EACH_1(f, a)                             f(1, a)
#define EACH_2(f, a, b)                          EACH_1(f, a), f(2, b)
#define EACH_3(f, a, b, c)                       EACH_2(f, a, b), f(3, c)
#define EACH_4(f, a, b, c, d)                    EACH_3(f, a, b, c), f(4, d)
#define EACH_5(f, a, b, c, d, e)                 EACH_4(f, a, b, c, d), f(5, e)
#define EACH_6(f, a, b, c, d, e, g)              EACH_5(f, a, b, c, d, e), f(6, g)
#define EACH_7(f, a, b, c, d, e, g, h)           EACH_6(f, a, b, c, d, e, g), f(7, h)
#define EACH_8(f, a, b, c, d, e, g, h, i)        EACH_7(f, a, b, c, d, e, g, h), f(8, i)
#define EACH_9(f, a, b, c, d, e, g, h, i, j)     EACH_8(f, a, b, c, d, e, g, h, i), f(9, j)
#define EACH_10(f, a, b, c, d, e, g, h, i, j, k) EACH_9(f, a, b, c, d, e, g, h, i, j), f(10, k)
#define EACH_11(f, a, b, c, d, e, g, h, i, j, k, l) EACH_10(f, a, b, c, d, e, g, h, i, j, k), f(11, l)

#define EACH_PICK(a, b, c, d, e, g, h, i, j, k, l, chosen, ...) chosen
#define EACH(f, ...)                                                                               \
    EACH_PICK(__VA_ARGS__, EACH_11, EACH_10, EACH_9, EACH_8, EACH_7, EACH_6, EACH_5, EACH_4,       \
              EACH_3, EACH_2, EACH_1, )(f, __VA_ARGS__)
// clang-format on
