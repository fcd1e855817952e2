/* progress IN OUT STAGE: resumes that job on one thread, and prints each report of its progress. */
#include "tilepipe.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static void print(void *user, uint64_t done, uint64_t total)
{
    (void)user;
    printf("%" PRIu64 " %" PRIu64 "\n", done, total);
}

int main(int count, char **words)
{
    if (count != 4)
        return 2;
    tp_error error;
    tp_options options = {sizeof options, .threads = 1, .resume = true, .on_progress = print};
    tp_context *context = tp_context_create(getenv("TILEPIPE_DEVICE"), &error);
    tp_chain *chain = context ? tp_chain_create(&error) : NULL;
    bool ok = chain && tp_chain_add(chain, words[3], &error) &&
              tp_run_file(context, chain, words[1], words[2], &options, NULL, &error);
    if (!ok)
        fprintf(stderr, "%s\n", error.message);
    tp_context_destroy(context);
    tp_chain_destroy(chain);
    return !ok;
}
