#include "viewer/draw/draw.h"

#define GL_SILENCE_DEPRECATION
#include <GLFW/glfw3.h>
#include <stdlib.h>

/* They are looked up at run time, so that the command starts on machines without libGL. */
// clang-format off
#define EACH_FUNCTION(X) \
    X(BindTexture) X(BlendFunc) X(Clear) X(ClearColor) X(ColorPointer) X(Disable) X(DrawArrays) \
    X(Enable) X(EnableClientState) X(GenTextures) X(GetError) X(LoadIdentity) X(MatrixMode) \
    X(Ortho) X(Scissor) X(TexCoordPointer) X(TexImage2D) X(TexParameteri) X(TexSubImage2D) \
    X(VertexPointer) X(Viewport)
// clang-format on

typedef struct vertex {
    float x, y, u, v;
    uint8_t colour[4];
} vertex;

struct view_pen {
#define DECLARE(name) __typeof__ (&gl##name)(name);
    EACH_FUNCTION(DECLARE)
    int height;
    unsigned texture; /* of the waiting vertices, or 0 */
    vertex vertices[4096];
    int count;
};

view_pen *view_pen_create(tp_error *error)
{
    view_pen *pen = tp_alloc(1, sizeof *pen, error);
    if (!pen)
        return NULL;
    bool ok = true;
#define LOAD(name)                                                                                 \
    ok &= (pen->name = (__typeof__(pen->name))glfwGetProcAddress("gl" #name)) != NULL;
    EACH_FUNCTION(LOAD)
    if (!ok) {
        tp_error_set(error, TP_FAILED, "the display's OpenGL lacks the functions of version 1.1");
        free(pen);
        return NULL;
    }
    pen->Enable(GL_BLEND);
    pen->BlendFunc(GL_SRC_ALPHA, GL_ONE_MINUS_SRC_ALPHA);
    pen->EnableClientState(GL_VERTEX_ARRAY);
    pen->EnableClientState(GL_TEXTURE_COORD_ARRAY);
    pen->EnableClientState(GL_COLOR_ARRAY);
    pen->VertexPointer(2, GL_FLOAT, sizeof(vertex), &pen->vertices[0].x);
    pen->TexCoordPointer(2, GL_FLOAT, sizeof(vertex), &pen->vertices[0].u);
    pen->ColorPointer(4, GL_UNSIGNED_BYTE, sizeof(vertex), pen->vertices[0].colour);
    return pen;
}

void view_pen_destroy(view_pen *pen)
{
    free(pen);
}

void view_pen_begin(view_pen *pen, int width, int height, view_colour background)
{
    pen->height = height;
    pen->Viewport(0, 0, width, height);
    pen->MatrixMode(GL_PROJECTION);
    pen->LoadIdentity();
    pen->Ortho(0, width, height, 0, -1, 1);
    pen->Disable(GL_SCISSOR_TEST);
    pen->ClearColor((float)(background >> 24) / 255, (float)(background >> 16 & 255) / 255,
                    (float)(background >> 8 & 255) / 255, 1);
    pen->Clear(GL_COLOR_BUFFER_BIT);
}

void view_pen_flush(view_pen *pen)
{
    if (pen->count == 0)
        return;
    (pen->texture ? pen->Enable : pen->Disable)(GL_TEXTURE_2D);
    pen->BindTexture(GL_TEXTURE_2D, pen->texture);
    pen->DrawArrays(GL_QUADS, 0, pen->count);
    pen->count = 0;
}

void view_clip(view_pen *pen, tp_rect rect)
{
    view_pen_flush(pen);
    pen->Enable(GL_SCISSOR_TEST);
    pen->Scissor(rect.x, pen->height - rect.y - rect.height, TP_MAX(rect.width, 0),
                 TP_MAX(rect.height, 0));
}

bool view_texture_size(view_pen *pen, view_texture *texture, int width, int height)
{
    view_pen_flush(pen);
    if (!texture->name)
        pen->GenTextures(1, &texture->name);
    pen->BindTexture(GL_TEXTURE_2D, texture->name);
    pen->TexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
    pen->TexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MAG_FILTER, GL_NEAREST);
    pen->GetError();
    pen->TexImage2D(GL_TEXTURE_2D, 0, GL_RGBA8, width, height, 0, GL_RGBA, GL_UNSIGNED_BYTE, NULL);
    bool ok = pen->GetError() == GL_NO_ERROR;
    texture->width = ok ? width : 0;
    texture->height = ok ? height : 0;
    return ok;
}

void view_texture_write(view_pen *pen, const view_texture *texture, tp_rect rect,
                        const uint8_t *rgba)
{
    pen->BindTexture(GL_TEXTURE_2D, texture->name);
    pen->TexSubImage2D(GL_TEXTURE_2D, 0, rect.x, rect.y, rect.width, rect.height, GL_RGBA,
                       GL_UNSIGNED_BYTE, rgba);
}

void view_blit(view_pen *pen, const view_texture *texture, tp_rect from, tp_rect to,
               view_colour tint)
{
    if (to.width <= 0 || to.height <= 0)
        return;
    if (pen->texture != texture->name || pen->count == TP_COUNT(pen->vertices))
        view_pen_flush(pen);
    pen->texture = texture->name;
    for (int corner = 0; corner < 4; corner++) {
        int right = corner == 1 || corner == 2, down = corner / 2;
        pen->vertices[pen->count++] = (vertex){
            (float)(to.x + right * to.width),
            (float)(to.y + down * to.height),
            (float)(from.x + right * from.width) / (float)texture->width,
            (float)(from.y + down * from.height) / (float)texture->height,
            {(uint8_t)(tint >> 24), (uint8_t)(tint >> 16), (uint8_t)(tint >> 8), (uint8_t)tint},
        };
    }
}

void view_fill(view_pen *pen, tp_rect rect, view_colour colour)
{
    view_blit(pen, &(view_texture){0, 1, 1}, (tp_rect){0}, rect, colour);
}

void view_outline(view_pen *pen, tp_rect rect, int thickness, view_colour colour)
{
    int t = TP_MIN(thickness, TP_DIV_UP(TP_MIN(rect.width, rect.height), 2));
    int inner = rect.height - 2 * t;
    view_fill(pen, (tp_rect){rect.x, rect.y, rect.width, t}, colour);
    view_fill(pen, (tp_rect){rect.x, rect.y + rect.height - t, rect.width, t}, colour);
    view_fill(pen, (tp_rect){rect.x, rect.y + t, t, inner}, colour);
    view_fill(pen, (tp_rect){rect.x + rect.width - t, rect.y + t, t, inner}, colour);
}
