/* GLFW is loaded when a window is wanted. Other runs start sooner, and need no display's libraries.
 */
#ifndef TP_VIEWER_WINDOW_GLFW_H
#define TP_VIEWER_WINDOW_GLFW_H

#include "base/library.h"

#define GLFW_INCLUDE_NONE
#include <GLFW/glfw3.h>

// clang-format off
#define VIEW_GLFW_FUNCTIONS(F) \
    F(glfwCreateWindow) F(glfwDestroyWindow) F(glfwGetClipboardString) F(glfwGetError) \
    F(glfwGetFramebufferSize) F(glfwGetKeyName) F(glfwGetMonitorContentScale) \
    F(glfwGetMonitorWorkarea) F(glfwGetPrimaryMonitor) F(glfwGetProcAddress) \
    F(glfwGetWindowContentScale) F(glfwGetWindowSize) F(glfwGetWindowUserPointer) \
    F(glfwHideWindow) F(glfwInit) F(glfwInitHint) F(glfwMakeContextCurrent) F(glfwPollEvents) \
    F(glfwPostEmptyEvent) F(glfwSetCharCallback) F(glfwSetClipboardString) \
    F(glfwSetCursorEnterCallback) F(glfwSetCursorPosCallback) F(glfwSetDropCallback) \
    F(glfwSetFramebufferSizeCallback) F(glfwSetKeyCallback) F(glfwSetMouseButtonCallback) \
    F(glfwSetScrollCallback) F(glfwSetWindowCloseCallback) F(glfwSetWindowContentScaleCallback) \
    F(glfwSetWindowRefreshCallback) F(glfwSetWindowShouldClose) F(glfwSetWindowTitle) \
    F(glfwSetWindowUserPointer) F(glfwShowWindow) F(glfwSwapBuffers) F(glfwSwapInterval) \
    F(glfwWaitEvents) F(glfwWaitEventsTimeout) F(glfwWindowHint) \
    F(glfwWindowHintString) F(glfwWindowShouldClose)
// clang-format on

typedef struct view_glfw_functions {
    VIEW_GLFW_FUNCTIONS(TP_LIBRARY_POINTER)
} view_glfw_functions;

/* One for the process, as GLFW's own state is: a callback has no other way to its window's data. */
extern view_glfw_functions view_glfw;

bool view_glfw_load(tp_error *error);

#endif
