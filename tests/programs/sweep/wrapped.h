/* Stands between our own code and the C library, by the linker's --wrap, and fails a chosen call.
 * Other libraries are not touched: drivers and compilers crash by themselves without memory.
 *
 *   alloc:N     the N-th allocation fails         starved:N   and so does every later one
 *   thread:N    the N-th thread does not start    crowded:N   nor does a later one
 *   write:N     the N-th write finds the disk full, and so does every later one
 *   file:N      the N-th other call on a file has an I/O error
 *   short:N     from the N-th on, reads and writes are by turns interrupted and cut short
 *
 * WRAPPED_FAIL in the environment arms it from the start.
 */
#ifndef TESTS_WRAPPED_H
#define TESTS_WRAPPED_H

/* Counts from now. With an `nth` of 0 it only counts. */
void wrapped_arm(const char *kind, long nth);
long wrapped_counted(void);

/* Calls `each` for every block that is not freed, with the `nth` that was armed when it was made,
 * and forgets them. */
void wrapped_leaks(void (*each)(long nth, const void *caller));

/* Threads that were started, and neither joined nor detached. */
int wrapped_threads(void);

#endif
