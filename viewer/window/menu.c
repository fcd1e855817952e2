/* A list to choose from, under a field that searches it. */
#include "viewer/window/window.h"

#include <stdlib.h>
#include <strings.h>

/* In units of the layout, but for the last. */
enum {
    PADDING = 8,
    FIELD = 26,
    ROW = 24,
    WIDE = 520,
    NAMES = 118,
    MOST_ROWS = 14
};

/* How well an entry matches the search, from the best on. */
typedef enum match {
    SAME_NAME,
    NAME_STARTS,
    IN_NAME,
    IN_ABOUT,
    NO_MATCH
} match;

void view_close_menu(view_window *w)
{
    for (size_t i = 0; i < w->menu.count; i++)
        free(w->menu.entries[i].name);
    free(w->menu.entries);
    w->menu = (view_menu){0};
}

void view_open_menu(view_window *w, const char *prompt, tp_rect anchor,
                    void (*choose)(view_window *w, const view_menu_entry *entry))
{
    view_close_menu(w);
    w->menu = (view_menu){choose, prompt, .anchor = anchor};
    w->typing = w->shows_keys = false;
    *w->typed = '\0';
}

/* An entry's three texts share the memory of its name. */
void view_add_entry(view_window *w, const char *name, const char *about, const char *example)
{
    view_menu *menu = &w->menu;
    for (size_t i = 0; i < menu->count; i++) {
        if (strcmp(menu->entries[i].name, name) == 0)
            return;
    }
    char plain[512];
    view_plain_text(plain, sizeof plain, about ? about : "");
    tp_text texts = {0};
    tp_text_printf(&texts, "%s%c%s%c%s", name, 0, plain, 0, example ? example : "");
    view_menu_entry *entries =
        texts.failed ? NULL : tp_grow(menu->entries, menu->count, sizeof *entries, NULL);
    if (!entries) {
        tp_text_free(&texts);
        return;
    }
    char *second = texts.data + strlen(name) + 1;
    entries[menu->count++] = (view_menu_entry){texts.data, second, second + strlen(plain) + 1};
    menu->entries = entries;
}

/* What follows a colon is arguments, which only a whole name can have. */
static match match_of(const view_menu_entry *entry, const char *typed)
{
    size_t length = strcspn(typed, ":");
    if (strncasecmp(entry->name, typed, length) == 0 && !entry->name[length])
        return SAME_NAME;
    if (typed[length])
        return NO_MATCH;
    return strncasecmp(entry->name, typed, length) == 0 ? NAME_STARTS
           : strcasestr(entry->name, typed)             ? IN_NAME
           : strcasestr(entry->about, typed)            ? IN_ABOUT
                                                        : NO_MATCH;
}

/* The entry at `place` among those that match, or NULL. Sets *count to how many do. */
static const view_menu_entry *find_match(const view_window *w, int place, int *count)
{
    const view_menu_entry *found = NULL;
    *count = 0;
    for (match wanted = SAME_NAME; wanted < NO_MATCH; wanted++) {
        for (size_t i = 0; i < w->menu.count; i++) {
            if (match_of(&w->menu.entries[i], w->typed) == wanted && (*count)++ == place)
                found = &w->menu.entries[i];
        }
    }
    return found;
}

void view_narrow_menu(view_window *w)
{
    w->menu.highlighted = w->menu.top = 0;
}

void view_move_in_menu(view_window *w, int entries)
{
    int count;
    find_match(w, 0, &count);
    w->menu.highlighted = TP_CLAMP(w->menu.highlighted + entries, 0, count - 1);
}

void view_choose_in_menu(view_window *w)
{
    w->menu.choose(w, find_match(w, w->menu.highlighted, &(int){0}));
}

static void press_outside(view_window *w, const view_hotspot *spot)
{
    (void)spot;
    view_close_menu(w);
}

static void press_entry(view_window *w, const view_hotspot *spot)
{
    w->menu.highlighted = spot->index;
    view_choose_in_menu(w);
}

/* Below its anchor if there is room, and always inside the window. */
static tp_rect place_menu(const view_window *w, int width, int height)
{
    const tp_rect anchor = w->menu.anchor, room = view_inset(w->all, view_px(w, 4), view_px(w, 4));
    tp_rect box = {w->picture.x + (w->picture.width - width) / 2, view_px(w, 24), width, height};
    if (anchor.width) {
        box.x = anchor.x + (anchor.width - width) / 2;
        box.y = anchor.y + anchor.height;
        if (box.y + height > room.y + room.height && anchor.y - height >= room.y)
            box.y = anchor.y - height;
    }
    box.x = TP_CLAMP(box.x, room.x, room.x + room.width - width);
    box.y = TP_CLAMP(box.y, room.y, room.y + room.height - height);
    return box;
}

static void draw_entry(view_window *w, int place, tp_rect row)
{
    const view_menu_entry *entry = find_match(w, place, &(int){0});
    bool is_lit = view_add_hotspot(w, (view_hotspot){row, place, .press = press_entry});
    if (is_lit || place == w->menu.highlighted)
        view_round_box(w->atlas, row, view_px(w, 4),
                       place == w->menu.highlighted ? 0x24466eff : VIEW_RAISED);
    row = view_inset(row, view_px(w, 6), 0);
    int used = view_text(w->atlas, row, VIEW_LEFT, VIEW_PLAIN, VIEW_TEXT, entry->name);
    view_cut_left(&row,
                  TP_MAX(used + view_px(w, 10), w->menu.anchor.width ? 0 : view_px(w, NAMES)));
    view_text(w->atlas, row, VIEW_LEFT, VIEW_SMALL, VIEW_FAINT, entry->about);
}

void view_draw_menu(view_window *w)
{
    view_menu *menu = &w->menu;
    if (!menu->choose)
        return;
    const int padding = view_px(w, PADDING), row = view_px(w, ROW), leading = view_px(w, 15);
    const int usual = view_px(w, WIDE), over_picture = w->picture.width - 2 * padding;
    const int width =
        TP_MIN(menu->anchor.width ? TP_MAX(menu->anchor.width, view_px(w, 170)) + 2 * padding
                                  : TP_CLAMP(over_picture, usual / 2, usual),
               w->all.width - padding);
    tp_rect note = {0, 0, width - 3 * padding, 5 * leading};
    note.height = view_paragraph(w->atlas, note, leading, VIEW_SMALL, 0, menu->problem);
    const int around = 3 * padding + view_px(w, FIELD) + note.height;
    int count;
    find_match(w, 0, &count);
    int room = w->all.height - 2 * view_px(w, 24);
    if (menu->anchor.width) /* on its roomier side */
        room =
            TP_MAX(menu->anchor.y, w->all.height - menu->anchor.y - menu->anchor.height) - padding;
    int rows = TP_CLAMP((room - around) / row, 1, MOST_ROWS);
    rows = TP_MIN(rows, TP_MAX(count, 1));
    menu->top = TP_CLAMP(menu->top, menu->highlighted - rows + 1, menu->highlighted);

    tp_rect box = place_menu(w, width, around + rows * row);
    view_add_hotspot(w, (view_hotspot){w->all, .press = press_outside});
    view_add_hotspot(w, (view_hotspot){.rect = box});
    view_round_box(w->atlas, view_inset(box, -1, -1), view_px(w, 8) + 1, VIEW_MUTED);
    view_round_box(w->atlas, box, view_px(w, 8), VIEW_SURFACE);
    box = view_inset(box, padding, padding);
    tp_rect field = view_cut_top(&box, view_px(w, FIELD));
    view_field(w, field, w->typed, VIEW_TEXT, true);
    if (!*w->typed)
        view_text(w->atlas, view_inset(field, view_px(w, 12), 0), VIEW_LEFT, VIEW_SMALL, VIEW_FAINT,
                  menu->prompt);
    view_cut_top(&box, padding);
    view_paragraph(w->atlas, view_inset(view_cut_bottom(&box, note.height), padding / 2, 0),
                   leading, VIEW_SMALL, VIEW_ERROR, menu->problem);
    if (count > rows)
        view_round_box(w->atlas,
                       (tp_rect){box.x + box.width + view_px(w, 2),
                                 box.y + menu->top * box.height / count, view_px(w, 4),
                                 TP_MAX(rows * box.height / count, view_px(w, 4))},
                       view_px(w, 2), VIEW_MUTED);
    if (count == 0)
        view_text(w->atlas, view_inset(box, view_px(w, 6), 0), VIEW_LEFT, VIEW_SMALL, VIEW_FAINT,
                  "Not listed; Enter tries it");
    for (int place = menu->top; place < TP_MIN(menu->top + rows, count); place++)
        draw_entry(w, place, view_cut_top(&box, row));
}
