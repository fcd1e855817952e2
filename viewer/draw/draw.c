#include "viewer/draw/draw.h"

#define GL_SILENCE_DEPRECATION
#include <GLFW/glfw3.h> /* for the system's OpenGL header */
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

struct view_draw_context {
#define DECLARE(name) __typeof__ (&gl##name)(name);
    EACH_FUNCTION(DECLARE)
    int height;
    unsigned texture; /* of the waiting vertices, or 0 */
    vertex vertices[4096];
    int count;
};

view_draw_context *view_draw_create(view_gl_function (*find)(const char *name), tp_error *error)
{
    view_draw_context *draw = tp_alloc(1, sizeof *draw, error);
    if (!draw)
        return NULL;
    bool ok = true;
#define LOAD(name) ok &= (draw->name = (__typeof__(draw->name))find("gl" #name)) != NULL;
    EACH_FUNCTION(LOAD)
    if (!ok) {
        tp_error_set(error, TP_FAILED, "the display's OpenGL lacks the functions of version 1.1");
        free(draw);
        return NULL;
    }
    draw->Enable(GL_BLEND);
    draw->BlendFunc(GL_SRC_ALPHA, GL_ONE_MINUS_SRC_ALPHA);
    draw->EnableClientState(GL_VERTEX_ARRAY);
    draw->EnableClientState(GL_TEXTURE_COORD_ARRAY);
    draw->EnableClientState(GL_COLOR_ARRAY);
    draw->VertexPointer(2, GL_FLOAT, sizeof(vertex), &draw->vertices[0].x);
    draw->TexCoordPointer(2, GL_FLOAT, sizeof(vertex), &draw->vertices[0].u);
    draw->ColorPointer(4, GL_UNSIGNED_BYTE, sizeof(vertex), draw->vertices[0].colour);
    return draw;
}

void view_draw_destroy(view_draw_context *draw)
{
    free(draw);
}

void view_draw_begin(view_draw_context *draw, int width, int height, view_colour background)
{
    draw->height = height;
    draw->Viewport(0, 0, width, height);
    draw->MatrixMode(GL_PROJECTION);
    draw->LoadIdentity();
    draw->Ortho(0, width, height, 0, -1, 1);
    draw->Disable(GL_SCISSOR_TEST);
    draw->ClearColor((float)(background >> 24) / 255, (float)(background >> 16 & 255) / 255,
                     (float)(background >> 8 & 255) / 255, 1);
    draw->Clear(GL_COLOR_BUFFER_BIT);
}

void view_draw_flush(view_draw_context *draw)
{
    if (draw->count == 0)
        return;
    (draw->texture ? draw->Enable : draw->Disable)(GL_TEXTURE_2D);
    draw->BindTexture(GL_TEXTURE_2D, draw->texture);
    draw->DrawArrays(GL_QUADS, 0, draw->count);
    draw->count = 0;
}

void view_clip(view_draw_context *draw, tp_rect rect)
{
    view_draw_flush(draw);
    draw->Enable(GL_SCISSOR_TEST);
    draw->Scissor(rect.x, draw->height - rect.y - rect.height, TP_MAX(rect.width, 0),
                  TP_MAX(rect.height, 0));
}

bool view_texture_size(view_draw_context *draw, view_texture *texture, int width, int height)
{
    view_draw_flush(draw);
    if (!texture->name)
        draw->GenTextures(1, &texture->name);
    draw->BindTexture(GL_TEXTURE_2D, texture->name);
    draw->TexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
    draw->TexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MAG_FILTER, GL_NEAREST);
    draw->GetError();
    draw->TexImage2D(GL_TEXTURE_2D, 0, GL_RGBA8, width, height, 0, GL_RGBA, GL_UNSIGNED_BYTE, NULL);
    bool ok = draw->GetError() == GL_NO_ERROR;
    texture->width = ok ? width : 0;
    texture->height = ok ? height : 0;
    return ok;
}

void view_texture_write(view_draw_context *draw, const view_texture *texture, tp_rect rect,
                        const uint8_t *rgba)
{
    draw->BindTexture(GL_TEXTURE_2D, texture->name);
    draw->TexSubImage2D(GL_TEXTURE_2D, 0, rect.x, rect.y, rect.width, rect.height, GL_RGBA,
                        GL_UNSIGNED_BYTE, rgba);
}

void view_blit(view_draw_context *draw, const view_texture *texture, tp_rect from, tp_rect to,
               view_colour tint)
{
    if (to.width <= 0 || to.height <= 0)
        return;
    if (draw->texture != texture->name || draw->count == TP_COUNT(draw->vertices))
        view_draw_flush(draw);
    draw->texture = texture->name;
    for (int corner = 0; corner < 4; corner++) {
        int right = corner == 1 || corner == 2, down = corner / 2;
        draw->vertices[draw->count++] = (vertex){
            (float)(to.x + right * to.width),
            (float)(to.y + down * to.height),
            (float)(from.x + right * from.width) / (float)texture->width,
            (float)(from.y + down * from.height) / (float)texture->height,
            {(uint8_t)(tint >> 24), (uint8_t)(tint >> 16), (uint8_t)(tint >> 8), (uint8_t)tint},
        };
    }
}

void view_fill(view_draw_context *draw, tp_rect rect, view_colour colour)
{
    view_blit(draw, &(view_texture){0, 1, 1}, (tp_rect){0}, rect, colour);
}

void view_outline(view_draw_context *draw, tp_rect rect, int thickness, view_colour colour)
{
    int t = TP_MIN(thickness, TP_DIV_UP(TP_MIN(rect.width, rect.height), 2));
    int inner = rect.height - 2 * t;
    view_fill(draw, (tp_rect){rect.x, rect.y, rect.width, t}, colour);
    view_fill(draw, (tp_rect){rect.x, rect.y + rect.height - t, rect.width, t}, colour);
    view_fill(draw, (tp_rect){rect.x, rect.y + t, t, inner}, colour);
    view_fill(draw, (tp_rect){rect.x + rect.width - t, rect.y + t, t, inner}, colour);
}
