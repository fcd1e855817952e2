/* An XML document as a tree that can be edited and written again. Expat parses it.
 *
 * Names keep their prefixes, and are matched by their namespace and local part. Text is UTF-8, and
 * is escaped as it is written, so it stays text. */
#ifndef TP_FORMATS_METADATA_XML_H
#define TP_FORMATS_METADATA_XML_H

#include "base/text.h"

enum {
    TP_XML_MAX_DEPTH = 64,
    TP_XML_MAX_NODES = 1 << 21 /* attributes included */
};

typedef enum tp_xml_kind {
    TP_XML_ELEMENT,
    TP_XML_ATTRIBUTE, /* a child of its element, before all the others */
    TP_XML_TEXT,
    TP_XML_MARKUP /* a comment, declaration or instruction, which is written as it came */
} tp_xml_kind;

typedef struct tp_xml_node {
    tp_xml_kind kind;
    char *name; /* of an element or attribute, with its prefix */
    char *text; /* of all but an element */
    struct tp_xml_node *parent, *first, *last, *previous, *next;
    struct tp_xml_node *older; /* the document's list of all nodes, for freeing */
} tp_xml_node;

/* A zeroed one is empty. Running out of memory in an edit sets `failed`, and the edit returns NULL,
 * which every function accepts for a node. So one check is enough, which tp_xml_write makes. */
typedef struct tp_xml {
    tp_xml_node top; /* holds the root element and the markup around it; must not move */
    tp_xml_node *newest;
    size_t count;
    bool failed;
} tp_xml;

/* Refuses a document type, and so any entity of its own. Free the document even if this fails;
 * `failed` then tells a lack of memory from bad XML. */
bool tp_xml_read(tp_xml *xml, const void *data, size_t size, tp_error *error);

/* Appends the document to `text`. False without memory. */
bool tp_xml_write(const tp_xml *xml, tp_text *text);
void tp_xml_free(tp_xml *xml);

/* The name without its prefix, and the URI of its namespace or "". */
const char *tp_xml_local_name(const tp_xml_node *node);
const char *tp_xml_namespace(const tp_xml_node *node);

/* The node after this one in the document, attributes included, or NULL at the end of `within`. */
tp_xml_node *tp_xml_following(const tp_xml_node *node, const tp_xml_node *within);

/* The next element of that local name inside `within`, at any depth. `after` is NULL at first. */
tp_xml_node *tp_xml_find(const tp_xml_node *within, const tp_xml_node *after, const char *name);

/* An element's attribute, by its name with any prefix; and its value, or NULL. */
tp_xml_node *tp_xml_attribute(const tp_xml_node *element, const char *name);
const char *tp_xml_get(const tp_xml_node *element, const char *name);

/* An attribute's value, or an element's first text; "" if there is none. */
const char *tp_xml_text(const tp_xml_node *node);

tp_xml_node *tp_xml_add(tp_xml *xml, tp_xml_node *parent, const char *name); /* as the last child */
void tp_xml_set(tp_xml *xml, tp_xml_node *element, const char *name, const char *value);
void tp_xml_set_text(tp_xml *xml, tp_xml_node *node, const char *text);

/* Takes a node and its children out of the tree. They stay valid, and a walk can go on from it. */
void tp_xml_remove(tp_xml_node *node);

#endif
