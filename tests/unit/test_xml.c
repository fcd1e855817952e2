#include "formats/metadata/xml.h"
#include "unit.h"

static void assert_written(tp_xml *xml, const char *expected)
{
    tp_text text = {0};
    assert_true(tp_xml_write(xml, &text));
    assert_string_equal(tp_text_string(&text), expected);
    tp_text_free(&text);
    tp_xml_free(xml);
}

TEST(a_document_is_written_as_it_was_read)
{
    const char *text = "<?xpacket begin=\"x\"?><a b=\"1&#10;&#34;\"> x &amp; y<c/><!-- z --></a>";
    tp_xml xml;
    assert_true(tp_xml_read(&xml, text, strlen(text), NULL));
    assert_written(&xml, text);
}

TEST(a_walk_goes_on_from_a_removed_node_and_new_text_stays_text)
{
    const char *text = "<a><b><b/></b><c>old<b/></c><b/></a>";
    tp_xml xml;
    assert_true(tp_xml_read(&xml, text, strlen(text), NULL));
    int removed = 0;
    for (tp_xml_node *b = NULL; (b = tp_xml_find(&xml.top, b, "b")); removed++)
        tp_xml_remove(b);
    assert_int_equal(removed, 3);
    tp_xml_node *c = tp_xml_find(&xml.top, NULL, "c");
    tp_xml_set_text(&xml, c, "</c>");
    tp_xml_set(&xml, c, "d", "\"/>");
    assert_written(&xml, "<a><c d=\"&#34;/&gt;\">&lt;/c&gt;</c></a>");
}

TEST(a_prefix_means_its_nearest_namespace)
{
    const char *text = "<a xmlns='d' xmlns:p='1' xmlns:pp='3'><p:b xmlns:p='2' p:c='' e=''/></a>";
    tp_xml xml;
    assert_true(tp_xml_read(&xml, text, strlen(text), NULL));
    const tp_xml_node *b = tp_xml_find(&xml.top, NULL, "b");
    assert_string_equal(tp_xml_namespace(b->parent), "d");
    assert_string_equal(tp_xml_namespace(b), "2");
    assert_string_equal(tp_xml_namespace(tp_xml_attribute(b, "p:c")), "2");
    assert_string_equal(tp_xml_namespace(tp_xml_attribute(b, "e")), "");
    tp_xml_free(&xml);
}

static void assert_refused(const char *text, const char *cause)
{
    tp_xml xml;
    tp_error error;
    assert_false(tp_xml_read(&xml, text, strlen(text), &error));
    assert_non_null(strstr(error.message, cause));
    assert_false(xml.failed);
    tp_xml_free(&xml);
}

TEST(entities_and_deep_nesting_are_refused)
{
    assert_refused("<!DOCTYPE a [<!ENTITY e 'x'>]><a>&e;</a>", "document type");
    assert_refused("<a><b></a>", "mismatched tag");
    tp_text deep = {0};
    for (int i = 0; i <= TP_XML_MAX_DEPTH; i++)
        tp_text_add(&deep, "<a>");
    assert_refused(tp_text_string(&deep), "nested");
    tp_text_free(&deep);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_document_is_written_as_it_was_read),
        cmocka_unit_test(a_walk_goes_on_from_a_removed_node_and_new_text_stays_text),
        cmocka_unit_test(a_prefix_means_its_nearest_namespace),
        cmocka_unit_test(entities_and_deep_nesting_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
