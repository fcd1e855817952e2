#include "base/store.h"
#include "unit.h"

static const tp_layout layout = {1, 5000, 4, TP_DEPTH_U8, 0};

static void produce(void *shared, int number)
{
    (void)number;
    tp_store *store = shared;
    for (int y = 0; y < layout.height && tp_store_claim(store, y + 1, NULL); y++) {
        memcpy(tp_store_row(store, y), &y, sizeof y);
        tp_store_publish(store, y + 1);
    }
}

TEST(overlapping_ranges_arrive_whole_through_a_few_strips)
{
    const int held = 20, strip_rows = 7;
    tp_store store;
    tp_thread_pool pool = {.monitor = TP_MONITOR};
    tp_thread_group producer = {0};
    REQUIRE(tp_store_init(&store, &layout, strip_rows, held, NULL));
    REQUIRE(tp_thread_group_start(&producer, &pool, 1, produce, &store, NULL));
    for (int top = 0; top + held <= layout.height; top += random_from(1, 3 * held)) {
        int rows[20];
        tp_store_release(&store, top);
        REQUIRE(tp_store_await(&store, top + held, NULL));
        assert_true(tp_store_read(&store, (tp_rect){0, top, 1, held}, (uint8_t *)rows, NULL));
        for (int i = 0; i < held; i++)
            assert_int_equal(rows[i], top + i);
    }
    tp_store_release(&store, layout.height);
    tp_thread_group_join(&producer);
    tp_thread_pool_close(&pool);
    int strips = store.last - store.first + store.spare_count;
    assert_in_range(strips, 1, held / strip_rows + 2);
    tp_store_destroy(&store);
}

TEST(stopping_wakes_a_blocked_producer_and_fails_the_consumer)
{
    tp_store store;
    tp_thread_pool pool = {.monitor = TP_MONITOR};
    tp_thread_group producer = {0};
    tp_error error;
    REQUIRE(tp_store_init(&store, &layout, 4, 8, NULL));
    REQUIRE(tp_thread_group_start(&producer, &pool, 1, produce, &store, NULL));
    REQUIRE(tp_store_await(&store, 8, NULL));
    tp_store_stop(&store);
    tp_thread_group_join(&producer);
    tp_thread_pool_close(&pool);
    assert_false(tp_store_await(&store, 100, &error));
    assert_int_equal(error.status, TP_CANCELLED);
    tp_store_destroy(&store);
}

TEST(a_region_in_a_file_or_in_memory_gives_back_any_rectangle)
{
    const tp_layout region = {9, 7, 3, TP_DEPTH_U16, 0};
    const size_t offset = 40, pixel = 6;
    uint8_t *pixels = random_bytes(tp_image_bytes(&region)), block[4 * 3 * 6];
    for (int in_file = 0; in_file < 2; in_file++) {
        tp_storage *storage = tp_storage_create(in_file ? TP_IN_FILE : TP_IN_MEMORY,
                                                offset + tp_image_bytes(&region), NULL);
        REQUIRE(storage);
        tp_store store = tp_store_in(storage, offset, &region);
        store.x = 100;
        store.y = 200;
        assert_true(tp_store_write(&store, tp_store_rect(&store), pixels, NULL));
        assert_true(tp_store_read(&store, (tp_rect){102, 203, 4, 3}, block, NULL));
        for (size_t y = 0; y < 3; y++)
            assert_memory_equal(block + y * 4 * pixel, pixels + ((3 + y) * 9 + 2) * pixel,
                                4 * pixel);
        tp_storage_destroy(&storage);
    }
    free(pixels);
}

TEST(a_shared_copy_is_whole_though_no_thread_starts)
{
    const tp_layout large = {1024, 1024, 4, TP_DEPTH_U8, 0};
    const size_t bytes = tp_image_bytes(&large);
    uint8_t *pixels = random_bytes(bytes), *block = calloc(1, bytes);
    tp_storage *storage = tp_storage_create(TP_IN_MEMORY, bytes, NULL);
    REQUIRE(block && storage);
    tp_thread_pool pool = {.monitor = TP_MONITOR};
    tp_store store = tp_store_in(storage, 0, &large);
    assert_true(tp_store_write(&store, tp_store_rect(&store), pixels, NULL));
    store.pool = &pool;
    store.copy_threads = 4;

    pthread_attr_t usual, impossible;
    REQUIRE(pthread_getattr_default_np(&usual) == 0 && pthread_attr_init(&impossible) == 0);
    REQUIRE(pthread_attr_setstacksize(&impossible, SIZE_MAX / 2) == 0);
    REQUIRE(pthread_setattr_default_np(&impossible) == 0);
    bool ok = tp_store_read(&store, tp_store_rect(&store), block, NULL);
    REQUIRE(pthread_setattr_default_np(&usual) == 0);

    assert_true(ok);
    assert_null(pool.idle);
    assert_true(memcmp(block, pixels, bytes) == 0);
    pthread_attr_destroy(&usual);
    pthread_attr_destroy(&impossible);
    tp_storage_destroy(&storage);
    free(block);
    free(pixels);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(overlapping_ranges_arrive_whole_through_a_few_strips),
        cmocka_unit_test(a_region_in_a_file_or_in_memory_gives_back_any_rectangle),
        cmocka_unit_test(stopping_wakes_a_blocked_producer_and_fails_the_consumer),
        cmocka_unit_test(a_shared_copy_is_whole_though_no_thread_starts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
