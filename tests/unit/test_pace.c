/* The figures of the progress bar, on a clock that the test turns. */
#include "app/pace.h"
#include "unit.h"

static void assert_near(double value, double expected, double most)
{
    if (!(fabs(value - expected) <= most))
        fail_msg("%g is not within %g of %g", value, most, expected);
}

TEST(an_even_job_counts_down_truly_however_long_it_took_to_start)
{
    app_pace pace = {.start = 100};
    for (int step = 1; step <= 480; step++) {
        app_pace_update(&pace, 130 + step / 8.0, 1000 * (uint64_t)step, 480000);
        assert_near(pace.part, step / 480.0, 1e-6);
        assert_near(pace.left, step <= 8 ? -1 : 60 - step / 8.0, 1e-3);
    }
    assert_near(pace.rate, 8000, 0.01);
}

TEST(a_total_that_jumps_by_a_third_moves_the_time_by_little_and_the_bar_only_forwards)
{
    app_pace pace = {0};
    for (int tenth = 1; tenth <= 3000; tenth++) {
        app_pace before = pace;
        uint64_t done = 1000 * (uint64_t)tenth;
        uint64_t rest = 10 * (3000 - (uint64_t)tenth) * (uint64_t)random_from(67, 133);
        app_pace_update(&pace, tenth / 10.0, done, done + rest);
        double truth = 300 - tenth / 10.0;
        assert_true(pace.part > before.part);
        if (tenth > 150) {
            assert_near(pace.left, truth, 0.3 + truth / 10);
            assert_near(pace.left, before.left - 0.1, 2.1);
        }
    }
    assert_true(pace.part == 1 && pace.left == 0);
}

TEST(the_time_follows_work_that_turns_up_late)
{
    app_pace pace = {0};
    for (int second = 1; second <= 100; second++)
        app_pace_update(&pace, second, (uint64_t)second, second <= 50 ? 50 : 200);
    assert_near(pace.part, 0.5, 1e-6);
    assert_near(pace.left, 100, 1);
}

TEST(a_stream_without_a_total_has_only_a_rate)
{
    app_pace pace = {0};
    for (int second = 1; second <= 5; second++)
        app_pace_update(&pace, second, 7 * (uint64_t)second, 0);
    assert_true(pace.left < 0 && pace.rate == 7);
}

TEST(times_are_written_as_on_a_clock)
{
    assert_string_equal(app_time_text(-1).text, "-:--");
    assert_string_equal(app_time_text(0).text, "0:00");
    assert_string_equal(app_time_text(59.2).text, "1:00");
    assert_string_equal(app_time_text(7385).text, "2:03:05");
    assert_string_equal(app_time_text(1e30).text, "596523:14:07");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_even_job_counts_down_truly_however_long_it_took_to_start),
        cmocka_unit_test(
            a_total_that_jumps_by_a_third_moves_the_time_by_little_and_the_bar_only_forwards),
        cmocka_unit_test(the_time_follows_work_that_turns_up_late),
        cmocka_unit_test(a_stream_without_a_total_has_only_a_rate),
        cmocka_unit_test(times_are_written_as_on_a_clock),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
