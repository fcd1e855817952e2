#include "formats/metadata/xml.h"

#include <expat.h>
#include <stdlib.h>
#include <string.h>

/* Puts a new node after `previous`, or first if that is NULL. */
static tp_xml_node *insert(tp_xml *xml, tp_xml_node *parent, tp_xml_node *previous,
                           tp_xml_kind kind, const char *name, const char *text)
{
    tp_xml_node *node = tp_alloc(1, sizeof *node, NULL);
    if (node) {
        *node = (tp_xml_node){kind,   name ? strdup(name) : NULL, text ? strdup(text) : NULL,
                              parent, .previous = previous,       .older = xml->newest};
        xml->newest = node;
        xml->count++;
    }
    if (!node || (name && !node->name) || (text && !node->text)) {
        xml->failed = true;
        return NULL;
    }
    node->next = previous ? previous->next : parent->first;
    *(previous ? &previous->next : &parent->first) = node;
    *(node->next ? &node->next->previous : &parent->last) = node;
    return node;
}

typedef struct reader {
    tp_xml *xml;
    XML_Parser parser;
    tp_xml_node *open; /* the innermost element */
    int depth;
    tp_text text;        /* since the last tag; Expat gives it in pieces */
    const char *refusal; /* why the parser was stopped */
} reader;

/* Expat may still make a call or two after this has stopped it. */
static bool may_go_on(reader *r)
{
    r->xml->failed |= r->text.failed;
    if (r->depth > TP_XML_MAX_DEPTH)
        r->refusal = "it is nested more than 64 deep";
    if (r->xml->count > TP_XML_MAX_NODES)
        r->refusal = "it has more than 2 million elements and attributes";
    if (r->xml->failed || r->refusal)
        XML_StopParser(r->parser, XML_FALSE);
    return !r->xml->failed && !r->refusal;
}

static bool end_text(reader *r)
{
    if (r->text.length > 0 && may_go_on(r))
        insert(r->xml, r->open, r->open->last, TP_XML_TEXT, NULL, r->text.data);
    r->text.length = 0;
    return may_go_on(r);
}

static void on_start(void *user, const char *name, const char **attributes)
{
    reader *r = user;
    tp_xml_node *element = end_text(r) ? tp_xml_add(r->xml, r->open, name) : NULL;
    for (; element && *attributes && may_go_on(r); attributes += 2)
        insert(r->xml, element, element->last, TP_XML_ATTRIBUTE, attributes[0], attributes[1]);
    r->open = element ? element : r->open;
    r->depth++;
    may_go_on(r);
}

static void on_end(void *user, const char *name)
{
    reader *r = user;
    (void)name;
    if (end_text(r)) {
        r->open = r->open->parent;
        r->depth--;
    }
}

static void on_text(void *user, const char *text, int length)
{
    tp_text_append(&((reader *)user)->text, text, (size_t)length);
}

static void add_markup(reader *r, const char *start, const char *name, const char *body,
                       const char *end)
{
    if (!end_text(r))
        return;
    tp_text_printf(&r->text, "%s%s%s%s%s", start, name, *name ? " " : "", body, end);
    if (may_go_on(r))
        insert(r->xml, r->open, r->open->last, TP_XML_MARKUP, NULL, r->text.data);
    r->text.length = 0;
}

static void on_comment(void *user, const char *text)
{
    add_markup(user, "<!--", "", text, "-->");
}

static void on_instruction(void *user, const char *target, const char *text)
{
    add_markup(user, "<?", target, text, "?>");
}

static void on_declaration(void *user, const char *version, const char *encoding, int standalone)
{
    (void)version, (void)encoding, (void)standalone;
    on_instruction(user, "xml", "version=\"1.0\" encoding=\"UTF-8\"");
}

static void on_document_type(void *user, const char *name, const char *system_id,
                             const char *public_id, int has_subset)
{
    (void)name, (void)system_id, (void)public_id, (void)has_subset;
    ((reader *)user)->refusal = "it declares a document type";
    may_go_on(user);
}

bool tp_xml_read(tp_xml *xml, const void *data, size_t size, tp_error *error)
{
    *xml = (tp_xml){0};
    reader r = {.xml = xml, .parser = XML_ParserCreate(NULL), .open = &xml->top};
    if (!r.parser) {
        xml->failed = true;
        return tp_no_memory(error);
    }
    XML_SetUserData(r.parser, &r);
    XML_SetElementHandler(r.parser, on_start, on_end);
    XML_SetCharacterDataHandler(r.parser, on_text);
    XML_SetCommentHandler(r.parser, on_comment);
    XML_SetProcessingInstructionHandler(r.parser, on_instruction);
    XML_SetXmlDeclHandler(r.parser, on_declaration);
    XML_SetStartDoctypeDeclHandler(r.parser, on_document_type);
    bool ok = XML_Parse(r.parser, data, (int)TP_MIN(size, INT32_MAX), XML_TRUE) == XML_STATUS_OK;
    xml->failed |= r.text.failed || XML_GetErrorCode(r.parser) == XML_ERROR_NO_MEMORY;
    if (xml->failed)
        ok = tp_no_memory(error);
    else if (!ok)
        tp_fail(error, "line %lu of the XML: %s", XML_GetCurrentLineNumber(r.parser),
                r.refusal ? r.refusal : XML_ErrorString(XML_GetErrorCode(r.parser)));
    XML_ParserFree(r.parser);
    tp_text_free(&r.text);
    return ok;
}

/* A parser would turn a value's line breaks and tabs into spaces. XML has no other controls. */
static void write_escaped(tp_text *text, const char *plain, bool in_attribute)
{
    for (const char *at = plain; *at; at++) {
        bool is_space = *at == '\n' || *at == '\t';
        if (*at == '<' || *at == '>' || *at == '&')
            tp_text_add(text, *at == '<' ? "&lt;" : *at == '>' ? "&gt;" : "&amp;");
        else if (*at == '\r' || (in_attribute && (is_space || *at == '"')))
            tp_text_printf(text, "&#%d;", *at);
        else
            tp_text_append(text, (uint8_t)*at < ' ' && !is_space ? " " : at, 1);
    }
}

/* Writes a node up to its content, and returns the first node of that. */
static const tp_xml_node *write_start(tp_text *text, const tp_xml_node *node)
{
    if (node->kind == TP_XML_TEXT)
        write_escaped(text, node->text, false);
    if (node->kind == TP_XML_MARKUP)
        tp_text_add(text, node->text);
    if (node->kind != TP_XML_ELEMENT)
        return NULL;
    tp_text_printf(text, "<%s", node->name);
    const tp_xml_node *child = node->first;
    for (; child && child->kind == TP_XML_ATTRIBUTE; child = child->next) {
        tp_text_printf(text, " %s=\"", child->name);
        write_escaped(text, child->text, true);
        tp_text_add(text, "\"");
    }
    tp_text_add(text, child ? ">" : "/>");
    return child;
}

bool tp_xml_write(const tp_xml *xml, tp_text *text)
{
    for (const tp_xml_node *node = xml->top.first; node;) {
        const tp_xml_node *content = write_start(text, node);
        while (!content && !node->next && node->parent != &xml->top) {
            node = node->parent;
            tp_text_printf(text, "</%s>", node->name);
        }
        node = content ? content : node->next;
    }
    return !xml->failed && !text->failed;
}

void tp_xml_free(tp_xml *xml)
{
    for (tp_xml_node *node = xml->newest, *older; node; node = older) {
        older = node->older;
        free(node->name);
        free(node->text);
        free(node);
    }
    *xml = (tp_xml){0};
}

const char *tp_xml_local_name(const tp_xml_node *node)
{
    const char *name = node && node->name ? node->name : "", *colon = strchr(name, ':');
    return colon ? colon + 1 : name;
}

const char *tp_xml_namespace(const tp_xml_node *node)
{
    if (!node || !node->name)
        return "";
    const char *colon = strchr(node->name, ':');
    size_t length = colon ? (size_t)(colon - node->name) : 0;
    if (!colon && node->kind == TP_XML_ATTRIBUTE)
        return "";
    for (const tp_xml_node *scope = node; scope; scope = scope->parent) {
        for (const tp_xml_node *a = scope->first; a && a->kind == TP_XML_ATTRIBUTE; a = a->next) {
            if (colon ? strncmp(a->name, "xmlns:", 6) == 0 && strlen(a->name + 6) == length &&
                            strncmp(a->name + 6, node->name, length) == 0
                      : strcmp(a->name, "xmlns") == 0)
                return a->text;
        }
    }
    return "";
}

static bool is_removed(const tp_xml_node *node)
{
    return node->parent && (node->previous ? node->previous->next : node->parent->first) != node;
}

tp_xml_node *tp_xml_following(const tp_xml_node *node, const tp_xml_node *within)
{
    if (node && node->first && !is_removed(node))
        return node->first;
    while (node && node != within && !node->next)
        node = node->parent;
    return node && node != within ? node->next : NULL;
}

tp_xml_node *tp_xml_find(const tp_xml_node *within, const tp_xml_node *after, const char *name)
{
    tp_xml_node *node = tp_xml_following(after ? after : within, within);
    while (node && (node->kind != TP_XML_ELEMENT || strcmp(tp_xml_local_name(node), name) != 0))
        node = tp_xml_following(node, within);
    return node;
}

tp_xml_node *tp_xml_attribute(const tp_xml_node *element, const char *name)
{
    tp_xml_node *node = element ? element->first : NULL;
    for (; node && node->kind == TP_XML_ATTRIBUTE; node = node->next) {
        if (strcmp(node->name, name) == 0)
            return node;
    }
    return NULL;
}

const char *tp_xml_get(const tp_xml_node *element, const char *name)
{
    const tp_xml_node *attribute = tp_xml_attribute(element, name);
    return attribute ? attribute->text : NULL;
}

const char *tp_xml_text(const tp_xml_node *node)
{
    if (node && node->kind == TP_XML_ELEMENT) {
        for (node = node->first; node && node->kind != TP_XML_TEXT;)
            node = node->next;
    }
    return node ? node->text : "";
}

tp_xml_node *tp_xml_add(tp_xml *xml, tp_xml_node *parent, const char *name)
{
    return parent ? insert(xml, parent, parent->last, TP_XML_ELEMENT, name, NULL) : NULL;
}

static tp_xml_node *last_attribute(const tp_xml_node *element)
{
    tp_xml_node *last = NULL;
    for (tp_xml_node *a = element->first; a && a->kind == TP_XML_ATTRIBUTE; a = a->next)
        last = a;
    return last;
}

void tp_xml_set(tp_xml *xml, tp_xml_node *element, const char *name, const char *value)
{
    tp_xml_node *attribute = tp_xml_attribute(element, name);
    if (attribute)
        tp_xml_set_text(xml, attribute, value);
    else if (element)
        insert(xml, element, last_attribute(element), TP_XML_ATTRIBUTE, name, value);
}

void tp_xml_set_text(tp_xml *xml, tp_xml_node *node, const char *text)
{
    if (node && node->kind == TP_XML_ELEMENT) {
        while (node->last && node->last->kind != TP_XML_ATTRIBUTE)
            tp_xml_remove(node->last);
        insert(xml, node, node->last, TP_XML_TEXT, NULL, text);
    } else if (node) {
        char *copy = strdup(text);
        xml->failed |= !copy;
        if (copy) {
            free(node->text);
            node->text = copy;
        }
    }
}

void tp_xml_remove(tp_xml_node *node)
{
    if (!node || is_removed(node))
        return;
    *(node->previous ? &node->previous->next : &node->parent->first) = node->next;
    *(node->next ? &node->next->previous : &node->parent->last) = node->previous;
}
