#include "formats/metadata/xmp_packet.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static bool is_utf16(const uint8_t *data, size_t size)
{
    return size >= 2 && (data[0] == 0 || data[1] == 0 || data[0] >= 0xfe);
}

bool tp_xmp_mentions(const void *data, size_t size, const tp_xmp_schema *schema, const char *name)
{
    char prefix[32];
    int length = snprintf(prefix, sizeof prefix, "%s:", schema->prefix);
    return is_utf16(data, size) || (memmem(data, size, name, strcspn(name, "*")) &&
                                    (memmem(data, size, schema->uri, strlen(schema->uri)) ||
                                     memmem(data, size, prefix, (size_t)length)));
}

/* Programs leave zeros, or the rest of an older packet, after the end. */
static size_t size_of_xml(const char *data, size_t size)
{
    static const char last[] = "<?xpacket end";
    if (is_utf16((const uint8_t *)data, size)) {
        while (size >= 2 && data[size - 1] == 0 && data[size - 2] == 0)
            size -= 2;
        return size;
    }
    size = strnlen(data, size);
    const char *end = memmem(data, size, last, strlen(last));
    end = end ? memchr(end, '>', size - (size_t)(end - data)) : NULL;
    return end ? (size_t)(end + 1 - data) : size;
}

static tp_xml_node *next_property(const tp_xmp_packet *packet, const tp_xml_node *after)
{
    tp_xml_node *holder = after ? after->parent : packet->rdf->first;
    tp_xml_node *node = after ? after->next : holder ? holder->first : NULL;
    while (holder && !(node && node->name)) {
        if (node) {
            node = node->next;
        } else {
            holder = holder->next;
            node = holder ? holder->first : NULL;
        }
    }
    return node;
}

/* Finding a property's namespace takes a look at each attribute around it. */
static bool is_within_limits(const tp_xmp_packet *packet)
{
    size_t count = 0;
    for (const tp_xml_node *scope = packet->rdf; scope; scope = scope->parent) {
        for (const tp_xml_node *a = scope->first; a && a->kind == TP_XML_ATTRIBUTE; a = a->next)
            count++;
    }
    for (const tp_xml_node *node = NULL; (node = next_property(packet, node));)
        count++;
    return count <= TP_XMP_MAX_PROPERTIES;
}

bool tp_xmp_packet_read(tp_xmp_packet *packet, const void *data, size_t size)
{
    *packet = (tp_xmp_packet){0};
    if (!tp_xml_read(&packet->xml, data, size_of_xml(data, size), NULL))
        return false;
    packet->rdf = tp_xml_find(&packet->xml.top, NULL, "RDF");
    for (tp_xml_node *root = packet->xml.top.first; root && !packet->rdf; root = root->next)
        packet->rdf = root->kind == TP_XML_ELEMENT ? root : NULL;
    return packet->rdf && is_within_limits(packet);
}

static bool has_prefix(const tp_xml_node *node, const char *prefix)
{
    size_t length = strlen(prefix);
    return node->name && strncmp(node->name, prefix, length) == 0 && node->name[length] == ':';
}

/* Some programs leave out the slash at the end of a namespace. */
static bool is_in(const tp_xml_node *node, const tp_xmp_schema *schema)
{
    const char *uri = tp_xml_namespace(node);
    size_t length = strlen(schema->uri);
    return *uri ? strncmp(uri, schema->uri, length) == 0 &&
                      (!uri[length] || strcmp(uri + length, "/") == 0)
                : has_prefix(node, schema->prefix);
}

tp_xml_node *tp_xmp_find(const tp_xmp_packet *packet, const tp_xml_node *after,
                         const tp_xmp_schema *schema, const char *name)
{
    size_t length = strcspn(name, "*") + !strchr(name, '*');
    tp_xml_node *node = next_property(packet, after);
    while (node && (strncmp(tp_xml_local_name(node), name, length) != 0 || !is_in(node, schema)))
        node = next_property(packet, node);
    return node;
}

double tp_xmp_number(const tp_xml_node *property)
{
    char word[64] = "";
    double over, under = 1;
    sscanf(tp_xml_text(property), "%63s", word);
    char *slash = strchr(word, '/');
    if (slash)
        *slash = '\0';
    bool ok = tp_parse_number(word, &over) && (!slash || tp_parse_number(slash + 1, &under));
    return ok && under > 0 ? over / under : NAN;
}

static void set(tp_xmp_packet *packet, tp_xml_node *property, double value, const char *text)
{
    if (property && isfinite(value) && tp_xmp_number(property) != value) {
        tp_xml_set_text(&packet->xml, property, text);
        packet->changed = true;
    }
}

void tp_xmp_set_integer(tp_xmp_packet *packet, tp_xml_node *property, double value)
{
    char text[32];
    snprintf(text, sizeof text, "%.0f", round(value) + 0.0); /* the sum turns -0 into 0 */
    set(packet, property, round(value), text);
}

void tp_xmp_set_fraction(tp_xmp_packet *packet, tp_xml_node *property, double value)
{
    char text[48];
    double under = fabs(value - round(value)) < 1e-9 || value > 1e5 ? 1 : 10000;
    snprintf(text, sizeof text, "%.0f/%.0f", value * under, under);
    set(packet, property, value, text);
}

void tp_xmp_remove(tp_xmp_packet *packet, tp_xml_node *property)
{
    tp_xml_remove(property);
    packet->changed = true;
}

static bool is_used(const tp_xml_node *declaration)
{
    const tp_xml_node *scope = declaration->parent, *node = scope;
    while (node && !has_prefix(node, tp_xml_local_name(declaration)))
        node = tp_xml_following(node, scope);
    return node != NULL;
}

bool tp_xmp_packet_write(tp_xmp_packet *packet, tp_text *text)
{
    const size_t most_steps = 1 << 24; /* each declaration may take a walk of the whole tree */
    tp_xml_node *top = &packet->xml.top;
    size_t steps = 0;
    for (tp_xml_node *node = top; node && steps < most_steps; node = tp_xml_following(node, top)) {
        if (node->kind != TP_XML_ATTRIBUTE || !has_prefix(node, "xmlns"))
            continue;
        steps += packet->xml.count;
        if (!is_used(node))
            tp_xml_remove(node);
    }
    return tp_xml_write(&packet->xml, text);
}
