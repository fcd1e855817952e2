#include "base/input.h"

#include "base/pipes.h"
#include "base/temporary.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

tp_input *tp_input_open(const char *path, tp_error *error)
{
    int fd = strcmp(path, "-") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                    : open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        tp_fail(error, "%s", strerror(errno));
    return fd < 0 ? NULL : tp_input_adopt(fd, error);
}

tp_input *tp_input_adopt(int fd, tp_error *error)
{
    tp_input *input = tp_alloc(1, sizeof *input, error);
    if (!input) {
        close(fd);
        return NULL;
    }
    input->fd = fd;
    if (fstat(input->fd, &input->status) == 0)
        return input;
    tp_fail(error, "%s", strerror(errno));
    tp_input_close(input);
    return NULL;
}

tp_input *tp_input_again(const tp_input *input, tp_error *error)
{
    int fd = lseek(input->fd, (off_t)input->start, SEEK_SET) < 0
                 ? -1
                 : fcntl(input->fd, F_DUPFD_CLOEXEC, 0);
    if (fd < 0)
        tp_fail(error, "%s", strerror(errno));
    return fd < 0 ? NULL : tp_input_adopt(fd, error);
}

void tp_input_close(tp_input *input)
{
    if (input && input->fd >= 0)
        close(input->fd);
    if (input)
        free(input->ahead);
    free(input);
}

/* Returns 0 at the end or on failure. */
static size_t read_file(tp_input *input, const struct iovec *parts, int count)
{
    while (!input->failure) {
        struct pollfd ready = {.fd = input->fd, .events = POLLIN};
        if (input->stopped) {
            input->failure = ECANCELED;
        } else if (S_ISREG(input->status.st_mode) || poll(&ready, 1, TP_STOP_CHECK_MS) > 0) {
            ssize_t got = count == 1 ? read(input->fd, parts->iov_base, parts->iov_len)
                                     : readv(input->fd, parts, count);
            if (got >= 0)
                return (size_t)got;
            if (errno != EINTR && errno != EAGAIN)
                input->failure = errno;
        }
    }
    return 0;
}

static void drop_ahead(tp_input *input)
{
    free(input->ahead);
    input->ahead = NULL;
    input->ahead_at = input->ahead_end = 0;
}

/* The same, but what was looked at comes first. */
static size_t read_parts(tp_input *input, const struct iovec *parts, int count)
{
    if (input->ahead_at == input->ahead_end)
        return read_file(input, parts, count);
    size_t got = TP_MIN(parts->iov_len, input->ahead_end - input->ahead_at);
    memcpy(parts->iov_base, input->ahead + input->ahead_at, got);
    input->ahead_at += got;
    if (input->ahead_at == input->ahead_end)
        drop_ahead(input);
    return got;
}

static size_t read_some(tp_input *input, void *data, size_t size)
{
    return read_parts(input, &(struct iovec){data, size}, 1);
}

size_t tp_input_peek(tp_input *input, size_t size)
{
    for (size_t got = 1; input->end < size && got; input->end += got)
        got = read_some(input, input->buffer + input->end, sizeof input->buffer - input->end);
    return TP_MIN(size, input->end);
}

size_t tp_input_read(tp_input *input, void *data, size_t size)
{
    uint8_t *to = data;
    size_t done = 0;
    for (size_t got = 1; done < size && got; done += got) {
        if (to && input->at == input->end && size - done >= sizeof input->buffer) {
            got = read_some(input, to + done, size - done);
            continue;
        }
        if (input->at == input->end) {
            input->at = 0;
            input->end = read_some(input, input->buffer, sizeof input->buffer);
        }
        got = TP_MIN(size - done, input->end - input->at);
        if (to)
            memcpy(to + done, input->buffer + input->at, got);
        input->at += got;
    }
    input->taken += done;
    return done;
}

/* Reads until `size` bytes wait beyond the buffer, and returns how many do. */
static size_t read_ahead(tp_input *input, size_t size)
{
    size_t end = input->ahead_at + size;
    uint8_t *ahead = end > input->ahead_end ? realloc(input->ahead, end) : input->ahead;
    if (ahead)
        input->ahead = ahead;
    else
        input->failure = ENOMEM;
    for (size_t got = 1; ahead && got && input->ahead_end < end; input->ahead_end += got)
        got =
            read_file(input, &(struct iovec){ahead + input->ahead_end, end - input->ahead_end}, 1);
    return input->ahead_end - input->ahead_at;
}

size_t tp_input_look(tp_input *input, size_t offset, void *data, size_t size)
{
    if (input->at == input->end) {
        input->at = 0;
        input->end = read_some(input, input->buffer, sizeof input->buffer);
    }
    size_t buffered = input->end - input->at;
    size_t done = offset < buffered ? TP_MIN(size, buffered - offset) : 0;
    if (done)
        memcpy(data, input->buffer + input->at + offset, done);
    if (done == size || buffered == 0)
        return done;
    if (input->seekable)
        return tp_input_read_at(input, input->taken + offset, data, size);
    size_t skip = offset + done - buffered, waiting = read_ahead(input, skip + size - done);
    size_t more = waiting > skip ? TP_MIN(waiting - skip, size - done) : 0;
    if (more)
        memcpy((uint8_t *)data + done, input->ahead + input->ahead_at + skip, more);
    return done + more;
}

size_t tp_input_scatter(tp_input *input, const tp_scatter *scatter)
{
    for (size_t done = 0;;) {
        struct iovec parts[TP_SCATTER_BATCH];
        size_t buffered = input->end - input->at, got = 0;
        int count = tp_scatter_next(scatter, done, buffered ? buffered : INT_MAX, parts);
        for (int i = 0; buffered && i < count; i++)
            got += tp_input_read(input, parts[i].iov_base, parts[i].iov_len);
        if (!buffered && count > 0) {
            got = read_parts(input, parts, count);
            input->taken += got;
        }
        if (got == 0)
            return done;
        done += got;
    }
}

static bool copy_to_temporary(tp_input *input, tp_error *error)
{
    int temporary = tp_open_temporary(error);
    if (temporary < 0)
        return false;
    for (size_t got = input->end; got > 0;
         got = read_some(input, input->buffer, sizeof input->buffer)) {
        for (size_t done = 0; done < got && !input->failure;) {
            ssize_t wrote = write(temporary, input->buffer + done, got - done);
            if (wrote < 0 && errno != EINTR)
                input->failure = errno;
            done += (size_t)TP_MAX(wrote, 0);
        }
    }
    close(input->fd);
    input->fd = temporary;
    input->end = 0;
    int failure = input->failure ? input->failure : lseek(temporary, 0, SEEK_SET) == 0 ? 0 : errno;
    input->failure = 0; /* it need not be one of reading */
    return !failure || tp_fail(error, "cannot copy it to a temporary file: %s", strerror(failure));
}

bool tp_input_make_seekable(tp_input *input, tp_error *error)
{
    if (input->seekable)
        return true;
    if (!S_ISREG(input->status.st_mode) && !copy_to_temporary(input, error))
        return false;
    struct stat status;
    if (fstat(input->fd, &status) != 0)
        return tp_fail(error, "%s", strerror(errno));
    uint64_t unread = input->end - input->at + input->ahead_end - input->ahead_at;
    input->start = (uint64_t)lseek(input->fd, 0, SEEK_CUR) - unread - input->taken;
    input->size = (uint64_t)status.st_size - input->start;
    input->seekable = true;
    return true;
}

void tp_input_seek(tp_input *input, uint64_t offset)
{
    drop_ahead(input);
    input->at = input->end = 0;
    input->taken = offset;
    if (lseek(input->fd, (off_t)(input->start + offset), SEEK_SET) < 0)
        input->failure = errno;
}

size_t tp_input_read_at(const tp_input *input, uint64_t offset, void *data, size_t size)
{
    size_t done = 0;
    while (done < size && offset < input->size) {
        ssize_t got = pread(input->fd, (char *)data + done, size - done,
                            (off_t)(input->start + offset + done));
        if (got < 0 && errno != EINTR)
            ((tp_input *)input)->failure = errno;
        if (got == 0 || (got < 0 && errno != EINTR))
            break;
        done += (size_t)TP_MAX(got, 0);
    }
    return done;
}

size_t tp_input_scatter_at(tp_input *input, uint64_t offset, const tp_scatter *scatter, size_t from,
                           size_t end)
{
    for (size_t done = from;;) {
        struct iovec parts[TP_SCATTER_BATCH];
        int count = tp_scatter_next(scatter, done, TP_MIN(end - done, INT_MAX), parts);
        if (input->stopped)
            input->failure = ECANCELED;
        if (count == 0 || input->failure)
            return done;
        ssize_t got = preadv(input->fd, parts, count, (off_t)(input->start + offset + done));
        if (got < 0 && errno != EINTR)
            input->failure = errno;
        if (got == 0)
            return done;
        done += (size_t)TP_MAX(got, 0);
    }
}

bool tp_input_check(const tp_input *input, bool ok, tp_error *error)
{
    int failure = input ? input->failure : 0;
    return failure ? tp_fail(error, "cannot read: %s", strerror(failure)) : ok;
}

static bool read_all(const char *path, size_t limit, tp_text *text, tp_error *error)
{
    tp_input *input = tp_input_open(path, error);
    if (!input)
        return false;
    for (size_t got = 1; got && text->length <= limit;) {
        got = read_some(input, input->buffer, sizeof input->buffer);
        tp_text_append(text, (const char *)input->buffer, got);
    }
    int failure = input->failure;
    tp_input_close(input);
    if (failure)
        return tp_fail(error, "%s", strerror(failure));
    if (text->length > limit)
        return tp_fail(error, "the file is over the limit of %zu MiB", limit / TP_MIB);
    return text->data && !text->failed ? true : tp_no_memory(error);
}

static bool convert_utf16(tp_text *text, tp_error *error)
{
    if (strncmp(text->data, "\xff\xfe", 2) != 0 && strncmp(text->data, "\xfe\xff", 2) != 0)
        return true;
    size_t left = text->length, room = 2 * left;
    char *converted = tp_alloc(room + 1, 1, error), *from = text->data, *to = converted;
    if (!converted)
        return false;
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    bool ok = (intptr_t)converter != -1;
    if (ok) {
        ok = iconv(converter, &from, &left, &to, &room) != (size_t)-1;
        iconv_close(converter);
    }
    free(text->data);
    *text = (tp_text){.data = converted, .length = (size_t)(to - converted)};
    return ok || tp_fail(error, "cannot read it as UTF-16 text; save it as UTF-8");
}

static bool tidy_lines(tp_text *text, tp_error *error)
{
    if (strlen(text->data) != text->length)
        return tp_fail(error, "is not a text file");
    char *to = text->data;
    const char *from = text->data + (strncmp(text->data, "\xef\xbb\xbf", 3) == 0 ? 3 : 0);
    for (; *from; from++) {
        if (strncmp(from, "\xc2\xa0", 2) == 0) { /* a no-break space, pasted from a web page */
            *to++ = ' ';
            from++;
        } else if (*from != '\r')
            *to++ = *from;
        else if (from[1] != '\n')
            *to++ = '\n';
    }
    *to = '\0';
    return true;
}

char *tp_read_text_file(const char *path, size_t limit, tp_error *error)
{
    tp_text text = {0};
    if (read_all(path, limit, &text, error) && convert_utf16(&text, error) &&
        tidy_lines(&text, error))
        return text.data;
    tp_text_free(&text);
    tp_error_prefix(error, "%s", path);
    return NULL;
}
