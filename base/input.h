/* Reading a file or a pipe from front to back. Errors give the cause without the name. */
#ifndef TP_BASE_INPUT_H
#define TP_BASE_INPUT_H

#include "base/scatter.h"

#include <stdatomic.h>
#include <sys/stat.h>

typedef struct tp_input {
    int fd;
    struct stat status;
    uint64_t taken;       /* bytes, by tp_input_read */
    uint64_t start, size; /* of the data in `fd`, once it is seekable */
    atomic_int failure;   /* errno of a read that failed */
    atomic_bool stopped;  /* set it to end a read that waits on a pipe */
    size_t at, end;       /* the unread part of `buffer` */
    bool seekable;
    uint8_t *ahead;             /* what tp_input_look has read beyond `buffer` */
    size_t ahead_at, ahead_end; /* its unread part */
    uint8_t buffer[64 * TP_KIB];
} tp_input;

/* "-" is standard input. A folder opens too, for a format that is one, but reading it fails. */
tp_input *tp_input_open(const char *path, tp_error *error);
tp_input *tp_input_adopt(int fd, tp_error *error); /* closes it on failure */
/* Reads a seekable one from its start. The two share a position, so only one may be read. */
tp_input *tp_input_again(const tp_input *input, tp_error *error);
void tp_input_close(tp_input *input);

/* All return fewer bytes than asked for only at the end or after a failure. Peeking leaves the
 * bytes unread at the start of `buffer`, and comes before any read. */
size_t tp_input_peek(tp_input *input, size_t size);
size_t tp_input_read(tp_input *input, void *data, size_t size); /* NULL skips the bytes */
size_t tp_input_scatter(tp_input *input, const tp_scatter *scatter);

/* Copies the bytes that lie `offset` after the next one to be read, and leaves them all unread. A
 * pipe's bytes wait in memory meanwhile, so the caller bounds the offset. */
size_t tp_input_look(tp_input *input, size_t offset, void *data, size_t size);

/* Copies a pipe to a temporary file, which must come before any read. After it, any thread may read
 * anywhere, and calling it again does nothing. */
bool tp_input_make_seekable(tp_input *input, tp_error *error);
void tp_input_seek(tp_input *input, uint64_t offset); /* sets where tp_input_read goes on */
size_t tp_input_read_at(const tp_input *input, uint64_t offset, void *data, size_t size);

/* Reads the bytes from `from` to before `end` of a scatter that starts at `offset` in the file.
 * Returns the place in the scatter that it has reached. */
size_t tp_input_scatter_at(tp_input *input, uint64_t offset, const tp_scatter *scatter, size_t from,
                           size_t end);

/* `ok`, unless a read has failed: that may have passed for the end of the file, or for damage. */
bool tp_input_check(const tp_input *input, bool ok, tp_error *error);

/* A whole text file of at most `limit` bytes, to be freed. A byte-order mark is dropped, UTF-16
 * becomes UTF-8, and every line ends in '\n' alone. Errors name the file. */
char *tp_read_text_file(const char *path, size_t limit, tp_error *error);

#endif
