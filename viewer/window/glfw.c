#include "viewer/window/glfw.h"

#define FILE_NAME "libglfw.so." TP_LIBRARY_DIGITS(GLFW_VERSION_MAJOR)
#define PACKAGE "libglfw" TP_LIBRARY_DIGITS(GLFW_VERSION_MAJOR)

view_glfw_functions view_glfw;

bool view_glfw_load(tp_error *error)
{
    return tp_library_load_for("the window", FILE_NAME, PACKAGE,
                               VIEW_GLFW_FUNCTIONS(TP_LIBRARY_NAME), &view_glfw, error);
}
