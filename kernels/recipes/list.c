/* Every recipe. Add a new one to both lists. */
#include "kernels/recipe.h"

extern const tp_recipe tp_bilateral_recipe, tp_blur_recipe, tp_box_recipe, tp_convolve_recipe,
    tp_crop_recipe, tp_dilate_recipe, tp_erode_recipe, tp_levels_recipe, tp_lut_recipe,
    tp_median_recipe, tp_nlmeans_recipe, tp_resize_recipe, tp_unsharp_recipe;

static const tp_recipe copy_recipe = {"copy", .only_moves = true, .is_identity = true};

const tp_recipe *const tp_recipes[] = {
    &tp_bilateral_recipe, &tp_blur_recipe,    &tp_box_recipe,
    &tp_convolve_recipe,  &copy_recipe,       &tp_crop_recipe,
    &tp_dilate_recipe,    &tp_erode_recipe,   &tp_levels_recipe,
    &tp_lut_recipe,       &tp_median_recipe,  &tp_nlmeans_recipe,
    &tp_resize_recipe,    &tp_unsharp_recipe, NULL,
};
