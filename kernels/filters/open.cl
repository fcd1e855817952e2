//! about `erode` and then `dilate`: removes bright things that the window does not fit into.
//! param int radius 1 0 500  The window is `2 radius + 1` wide.
//! choice shape disc square|disc  A disc has the pixels with `dx^2 + dy^2 <= radius^2`.
//! param int radius_z 0 0 500  The same along the third axis, where a disc becomes an ellipsoid.
//! halo 2*radius
//! halo_z 2*radius_z
//! keeps grey opaque finite
//! uses extreme separable running columns disc
//! example open:5
