#include "base/store.h"
#include "unit.h"

static const tp_layout layout = {1, 5000, 4, TP_DEPTH_U8, 0};

static void produce(void *shared, int number)
{
    (void)number;
    tp_store *window = shared;
    for (int y = 0; y < layout.height && tp_store_claim(window, y + 1, NULL); y++) {
        memcpy(tp_store_row(window, y), &y, sizeof y);
        tp_store_publish(window, y + 1);
    }
}

TEST(overlapping_ranges_arrive_whole_through_a_few_bands)
{
    const int held = 20, block_rows = 7;
    tp_store window;
    tp_thread_pool pool = {.monitor = TP_MONITOR};
    tp_thread_group producer = {0};
    REQUIRE(tp_store_init(&window, &layout, block_rows, held, NULL));
    REQUIRE(tp_thread_group_start(&producer, &pool, 1, produce, &window, NULL));
    for (int top = 0; top + held <= layout.height; top += random_from(1, 3 * held)) {
        int rows[20];
        tp_store_release(&window, top);
        REQUIRE(tp_store_await(&window, top + held, NULL));
        assert_true(tp_store_get(&window, (tp_rect){0, top, 1, held}, (uint8_t *)rows, NULL));
        for (int i = 0; i < held; i++)
            assert_int_equal(rows[i], top + i);
    }
    tp_store_release(&window, layout.height);
    tp_thread_group_join(&producer);
    tp_thread_pool_close(&pool);
    int bands = window.last - window.first;
    for (void *spare = window.spare; spare; spare = *(void **)spare)
        bands++;
    assert_in_range(bands, 1, held / block_rows + 2);
    tp_store_destroy(&window);
}

TEST(stopping_wakes_a_blocked_producer_and_fails_the_consumer)
{
    tp_store window;
    tp_thread_pool pool = {.monitor = TP_MONITOR};
    tp_thread_group producer = {0};
    tp_error error;
    REQUIRE(tp_store_init(&window, &layout, 4, 8, NULL));
    REQUIRE(tp_thread_group_start(&producer, &pool, 1, produce, &window, NULL));
    REQUIRE(tp_store_await(&window, 8, NULL));
    tp_store_stop(&window);
    tp_thread_group_join(&producer);
    tp_thread_pool_close(&pool);
    assert_false(tp_store_await(&window, 100, &error));
    assert_int_equal(error.status, TP_CANCELLED);
    tp_store_destroy(&window);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(overlapping_ranges_arrive_whole_through_a_few_bands),
        cmocka_unit_test(stopping_wakes_a_blocked_producer_and_fails_the_consumer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
