/* libjpeg reports bytes that are left when a scan has all its blocks. They are either padding, or
 * the scan's own end, which is left over because damage made the decoder count blocks too fast. */
#include "formats/jpeg/jpeg.h"

enum {
    PREFETCH = 16, /* the most bytes of the file that libjpeg's 64 bits of lookahead can span */
    LONGEST_CODE = 16
};

typedef struct bit_reader {
    const uint8_t *bytes;
    size_t at, end; /* in bits */
} bit_reader;

static int next_bit(bit_reader *bits)
{
    size_t at = bits->at++;
    return at < bits->end ? bits->bytes[at / 8] >> (7 - at % 8) & 1 : 1;
}

/* -1 for a code that the table does not have. */
static int next_symbol(bit_reader *bits, const JHUFF_TBL *table)
{
    for (int length = 1, code = 0, index = 0; table && length <= LONGEST_CODE; length++) {
        code = 2 * code + next_bit(bits);
        if (code < table->bits[length])
            return index + code < TP_COUNT(table->huffval) ? table->huffval[index + code] : -1;
        code -= table->bits[length];
        index += table->bits[length];
    }
    return -1;
}

static bool skip_block(bit_reader *bits, j_decompress_ptr codec, const jpeg_component_info *part)
{
    const int end_of_block = 0;
    int symbol = next_symbol(bits, codec->dc_huff_tbl_ptrs[part->dc_tbl_no]), count = 1;
    for (; symbol >= 0; count += symbol / 16 + 1) {
        bits->at += (size_t)symbol % 16;
        if (count >= DCTSIZE2)
            return count == DCTSIZE2;
        symbol = next_symbol(bits, codec->ac_huff_tbl_ptrs[part->ac_tbl_no]);
        if (symbol == end_of_block)
            return true;
    }
    return false;
}

/* An encoder ends a scan with a whole MCU, and fills its last byte with ones. */
static bool ends_a_scan(bit_reader bits, j_decompress_ptr codec)
{
    for (;;) {
        for (int block = 0; block < codec->blocks_in_MCU; block++) {
            if (!skip_block(&bits, codec, codec->cur_comp_info[codec->MCU_membership[block]]) ||
                bits.at > bits.end)
                return false;
        }
        size_t left = bits.end - bits.at;
        if (left < 8 && (~bits.bytes[bits.end / 8 - 1] & ((1 << left) - 1)) == 0)
            return true;
    }
}

/* Where libjpeg stopped is known only to within its lookahead, so each bit there is tried. */
static bool decodes_as_blocks(j_decompress_ptr codec, const uint8_t *data, size_t size)
{
    uint8_t unstuffed[TP_JPEG_LOOKBACK];
    size_t count = 0;
    for (size_t i = 0; i < size; i++) {
        if (i == 0 || data[i - 1] != 0xff)
            unstuffed[count++] = data[i];
    }
    for (size_t start = 0; start < 8 * TP_MIN(count, (size_t)PREFETCH + 1); start++) {
        if (ends_a_scan((bit_reader){unstuffed, start, 8 * count}, codec))
            return true;
    }
    return false;
}

/* The blocks of a flat area repeat too, but the ones that fill their last byte mostly break that.
 */
static bool repeats(const uint8_t *data, size_t size)
{
    const size_t longest_period = 8;
    for (size_t period = 1; period <= TP_MIN(longest_period, size / 2); period++) {
        if (memcmp(data, data + period, size - period) == 0)
            return true;
    }
    return false;
}

bool tp_jpeg_is_zero_filled(const uint8_t *first_unread)
{
    static const uint8_t zeros[PREFETCH + 1];
    return memcmp(first_unread - PREFETCH, zeros, sizeof zeros) == 0;
}

bool tp_jpeg_is_padding(j_decompress_ptr codec, const uint8_t *end, size_t count)
{
    const size_t too_few_to_judge = 8, few_values = 16;
    if (count < too_few_to_judge || (end[-1] == 0 && end[-2] == 0))
        return true;
    size_t known = TP_MIN(count, (size_t)TP_JPEG_LOOKBACK - PREFETCH), values = 0;
    bool seen[UINT8_MAX + 1] = {false}, is_text = true;
    for (const uint8_t *at = end - known; at < end; at++) {
        values += !seen[*at];
        seen[*at] = true;
        is_text &= *at < 0x80;
    }
    if (is_text || repeats(end - known, known))
        return true;
    if (codec->progressive_mode || codec->arith_code || known < count)
        return values <= TP_MIN(known / 2, few_values);
    return !decodes_as_blocks(codec, end - count - PREFETCH, count + PREFETCH);
}
