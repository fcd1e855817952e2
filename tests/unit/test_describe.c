/* What a chain tells of its stages. */
#include "unit.h"

TEST(parameters_come_in_declared_order_with_their_values_and_ranges)
{
    tp_chain *chain = CHAIN("sobel", "unsharp:amount=2.5", "resize:800,mode=shrink", "subtract");
    tp_parameter p = {.size = sizeof p};
    assert_int_equal(tp_chain_length(chain), 4);
    assert_string_equal(tp_chain_filter(chain, 1), "unsharp");

    assert_true(tp_chain_parameter(chain, 1, 1, &p));
    assert_string_equal(p.name, "amount");
    assert_string_equal(p.text, "2.5");
    assert_string_equal(p.preset, "1");
    assert_true(p.kind == TP_PARAMETER_FLOAT && p.value == 2.5 && p.low == -100 && p.high == 100);

    assert_true(tp_chain_parameter(chain, 2, 1, &p));
    assert_true(p.kind == TP_PARAMETER_INT && !p.text && !p.preset);
    assert_true(tp_chain_parameter(chain, 2, 3, &p));
    assert_int_equal(p.kind, TP_PARAMETER_CHOICE);
    assert_string_equal(p.text, "shrink");
    assert_string_equal(p.choices, "fit|shrink|stretch");
    assert_true(tp_chain_parameter(chain, 3, 0, &p));
    assert_int_equal(p.kind, TP_PARAMETER_IMAGE);
    assert_string_equal(p.text, "@0");
    tp_chain_destroy(chain);
}

TEST(nothing_lies_past_the_ends_and_a_shorter_struct_is_respected)
{
    tp_chain *chain = CHAIN("sobel", "blur");
    tp_parameter p = {.size = offsetof(tp_parameter, value), .value = -1};
    assert_null(tp_chain_filter(chain, -1));
    assert_null(tp_chain_filter(chain, 2));
    assert_false(tp_chain_parameter(chain, 0, 0, &p));
    assert_false(tp_chain_parameter(chain, 1, -1, &p));
    assert_false(tp_chain_parameter(chain, 1, 1, &p));
    assert_false(tp_chain_parameter(chain, 2, 0, &p));
    assert_true(tp_chain_parameter(chain, 1, 0, &p));
    assert_string_equal(p.name, "sigma");
    assert_true(p.value == -1);
    tp_chain_destroy(chain);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(parameters_come_in_declared_order_with_their_values_and_ranges),
        cmocka_unit_test(nothing_lies_past_the_ends_and_a_shorter_struct_is_respected),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
