/* Breaks one of the test layer's rules, named by its argument, to show that the layer notices.
 * With any other argument it does the same work properly. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <string.h>

int main(int argc, char **argv)
{
    const char *sin = argc > 1 ? argv[1] : "";
    cl_platform_id platform;
    cl_device_id device;
    if (clGetPlatformIDs(1, &platform, NULL) != CL_SUCCESS ||
        clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL) != CL_SUCCESS)
        return 1;
    cl_int code, word = 7, back = 0;
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &code);
    cl_command_queue first = clCreateCommandQueue(context, device, 0, &code);
    cl_command_queue second = clCreateCommandQueue(context, device, 0, &code);
    cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, sizeof word, NULL, &code);

    cl_event written;
    clEnqueueWriteBuffer(first, buffer, CL_FALSE, 0, sizeof word, &word, 0, NULL, &written);
    if (strcmp(sin, "unflushed") != 0)
        clFlush(first);
    cl_uint waits = strcmp(sin, "unordered") != 0;
    clEnqueueReadBuffer(second, buffer, CL_TRUE, 0, sizeof back, &back, waits,
                        waits ? &written : NULL, NULL);

    if (strcmp(sin, "leak") != 0)
        clReleaseEvent(written);
    clReleaseMemObject(buffer);
    clReleaseCommandQueue(first);
    clReleaseCommandQueue(second);
    clReleaseContext(context);
    return back != word;
}
