/* What a build without GLFW has for a window. */
#include "viewer/viewer.h"

#ifdef TP_WINDOW_IS_SEPARATE /* a wheel runs its other command wherever GLFW can be loaded */
#define ADVICE "the window needs libglfw.so.3; install the package libglfw3"
#else
#define ADVICE "this build has no window; install GLFW (libglfw3-dev) and build again"
#endif

viewer_result viewer_show(const viewer_args *args, tp_error *error)
{
    (void)args;
    tp_error_set(error, TP_FAILED, ADVICE);
    return VIEWER_UNAVAILABLE;
}
