#include "formats/video/child.h"

#include "base/host.h"
#include "base/pipes.h"
#include "base/temporary.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef __APPLE__
extern char **environ;
#endif

enum {
    GIVEN_FILES = 5
};

static void add(tp_text *command, bool split, const char *format, va_list args)
{
    char words[2 * PATH_MAX];
    command->failed |= vsnprintf(words, sizeof words, format, args) >= (int)sizeof words;
    for (char *rest = words, *word; (word = strsep(&rest, split ? " " : ""));) {
        if (*word || !split)
            tp_text_append(command, word, strlen(word) + 1);
    }
}

void tp_add_word(tp_text *command, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    add(command, false, format, args);
    va_end(args);
}

void tp_add_words(tp_text *command, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    add(command, true, format, args);
    va_end(args);
}

bool tp_open_pipe(int ends[2], tp_error *error)
{
#ifdef __APPLE__
    bool ok = pipe(ends) == 0;
    for (int i = 0; ok && i < 2; i++)
        fcntl(ends[i], F_SETFD, FD_CLOEXEC);
#else
    bool ok = pipe2(ends, O_CLOEXEC) == 0;
#endif
    if (ok)
        tp_enlarge_pipe(ends[0]);
    return ok || tp_fail(error, "cannot create a pipe: %s", strerror(errno));
}

/* Returns an errno. Ctrl-C does not reach its group: the parent decides whether to stop it. */
static int spawn(pid_t *pid, char **words, const posix_spawn_file_actions_t *actions)
{
    posix_spawnattr_t attributes;
    int code = posix_spawnattr_init(&attributes);
    if (code != 0)
        return code;
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETPGROUP);
    tp_lock_environment();
    code = posix_spawnp(pid, words[0], actions, &attributes, words, environ);
    tp_unlock_environment();
    posix_spawnattr_destroy(&attributes);
    return code;
}

static int spawn_with(pid_t *pid, char **words, const int files[GIVEN_FILES])
{
    posix_spawn_file_actions_t actions;
    int code = posix_spawn_file_actions_init(&actions), copies[GIVEN_FILES];
    if (code != 0)
        return code;
    for (int i = 0; i < GIVEN_FILES; i++) { /* copies, as one may have another's new number */
        copies[i] = code || files[i] < 0 ? -1 : fcntl(files[i], F_DUPFD_CLOEXEC, GIVEN_FILES);
        if (code == 0)
            code = files[i] < 0
                       ? posix_spawn_file_actions_addopen(&actions, i, "/dev/null", O_RDWR, 0)
                   : copies[i] < 0 ? errno
                                   : posix_spawn_file_actions_adddup2(&actions, copies[i], i);
    }
    if (code == 0)
        code = spawn(pid, words, &actions);
    for (int i = 0; i < GIVEN_FILES; i++) {
        if (copies[i] >= 0)
            close(copies[i]);
    }
    posix_spawn_file_actions_destroy(&actions);
    return code;
}

bool tp_child_start(tp_child *child, const tp_text *command, tp_child_files files, tp_error *error)
{
    if (command->failed)
        return tp_no_memory(error);
    snprintf(child->name, sizeof child->name, "%s", command->data);
    child->log = tp_open_temporary(error);
    child->has_log = child->log >= 0;
    char **words = child->has_log ? tp_alloc(command->length + 1, sizeof *words, error) : NULL;
    if (!words)
        return false;
    for (size_t at = 0, count = 0; at < command->length; at += strlen(command->data + at) + 1)
        words[count++] = command->data + at;
    pid_t pid = 0;
    int code = spawn_with(
        &pid, words, (int[]){files.input, files.output, child->log, files.third, files.fourth});
    free(words);
    child->pid = code ? 0 : pid;
    if (code == ENOENT)
        return tp_fail(error, "the %s program is not on the PATH; %s", child->name, child->missing);
    return code == 0 || tp_fail(error, "cannot start %s: %s", child->name, strerror(code));
}

static void keep_log_line(tp_child *child, char *line)
{
    for (const char *const *part = child->harmless; part && *part; part++) {
        if (strstr(line, *part))
            return;
    }
    for (char *at = line; *at; at++) /* it may quote a file, and go to a terminal */
        *at = (unsigned char)*at < ' ' || *at == 0x7f ? (char)' ' : *at;
    for (char *at; (at = strstr(line, " @ 0x"));) { /* addresses, which mean nothing to a user */
        const char *rest = at + 5 + strspn(at + 5, "0123456789abcdef");
        memmove(at, rest, strlen(rest) + 1);
    }
    line += strspn(line, " ");
    size_t used = strlen(child->first);
    if (!*line || strstr(child->first, line))
        return;
    if (!*child->last && used + strlen(line) + 2 < sizeof child->first)
        snprintf(child->first + used, sizeof child->first - used, "%s%s", used ? "; " : "", line);
    else
        snprintf(child->last, sizeof child->last, "%.*s", (int)sizeof child->last - 1, line);
}

bool tp_child_complained(tp_child *child)
{
    char line[sizeof child->first - 2];
    for (ssize_t got; (got = pread(child->log, line, sizeof line - 1, child->log_read)) > 0;) {
        const char *end = memchr(line, '\n', (size_t)got);
        if (!end && child->pid && got < (ssize_t)sizeof line - 1)
            break; /* the rest of the line is still to come */
        size_t length = end ? (size_t)(end - line) : (size_t)got;
        child->log_read += (off_t)length + (end != NULL);
        line[length] = '\0';
        keep_log_line(child, line);
    }
    return *child->first;
}

bool tp_child_fail(tp_child *child, const char *what, tp_error *error)
{
    bool complained = tp_child_complained(child);
    return tp_fail(error, "%s %s%s%s%s%s", child->name, what, complained ? ": " : "", child->first,
                   *child->last ? " ... " : "", child->last);
}

void tp_child_await(const tp_child *child)
{
    siginfo_t info;
    while (waitid(P_PID, (id_t)child->pid, &info, WEXITED | WNOWAIT) < 0 && errno == EINTR) {
    }
}

/* False in a program that has its children reaped for it. */
static bool reap(tp_child *child, int *status)
{
    pid_t result;
    do
        result = waitpid(child->pid, status, 0);
    while (result < 0 && errno == EINTR);
    child->pid = 0;
    return result > 0;
}

bool tp_child_finish(tp_child *child, tp_error *error)
{
    int status = 0;
    child->ended = true;
    if (!reap(child, &status))
        return !tp_child_complained(child) || tp_child_fail(child, "failed", error);
    char what[80];
    if (WIFSIGNALED(status))
        snprintf(what, sizeof what, "was ended by a signal (%s)", strsignal(WTERMSIG(status)));
    else
        snprintf(what, sizeof what, "failed with status %d", WEXITSTATUS(status));
    return status == 0 || tp_child_fail(child, what, error);
}

void tp_child_close(tp_child *child)
{
    if (child->pid) {
        kill(-child->pid, SIGKILL);
        reap(child, &(int){0});
    }
    if (child->has_log)
        close(child->log);
    child->has_log = false;
}

static bool read_lines(int fd, tp_line_handler handler, tp_error *error)
{
    char block[4 * TP_KIB], line[4 * TP_KIB];
    for (size_t length = 0;;) {
        if (!tp_not_cancelled(handler.stopped, error))
            return false;
        if (poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, TP_STOP_CHECK_MS) <= 0)
            continue;
        ssize_t got = read(fd, block, sizeof block);
        if (got == 0 || (got < 0 && errno != EINTR))
            return got == 0 || tp_fail(error, "cannot read a pipe: %s", strerror(errno));
        for (ssize_t i = 0; i < got; i++) {
            if (block[i] == '\n') {
                line[length] = '\0';
                length = 0;
                handler.handle(handler.user, line);
            } else if (length + 1 < sizeof line) {
                line[length++] = block[i];
            }
        }
    }
}

bool tp_child_run(tp_child *child, const tp_text *command, int third, tp_line_handler handler,
                  tp_error *error)
{
    int ends[2];
    if (!tp_open_pipe(ends, error))
        return false;
    bool ok = tp_child_start(child, command, (tp_child_files){-1, ends[1], third, -1}, error);
    close(ends[1]);
    ok = ok && read_lines(ends[0], handler, error) && tp_child_finish(child, error);
    close(ends[0]);
    return ok;
}
