//! about The exact median of a square window, for each channel, at every depth. Leaves NaN
//! about neighbours out; of an even count it gives the mean of the middle two.
//! param int radius 1 0 50  The window is `2 radius + 1` wide.
//! param int radius_z 0 0 50  The same along the third axis, in planes or frames.
//! halo radius
//! halo_z radius_z
//! keeps grey opaque finite
//! uses planes median_network median_ranks columns
//! example median:5

// Small windows go through a network of comparisons. For large ones, each block is sorted once.
#ifndef COLUMNS
TP_KERNEL
{
    TP_STAGE(s);
#ifdef NETWORK
    TP_EACH_BLOCK (block) {
        median_by_network(s, tp_fill_planes(s, block, TP_OWN_WORKSPACE));
    }
#else
    TP_SHARED ulong stretch[STRETCH];
    TP_EACH_BLOCK (block) {
        median_by_ranks(s, tp_fill_planes(s, block, TP_OWN_WORKSPACE), stretch);
    }
#endif
}
#endif
