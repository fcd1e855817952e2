//! about Conway's Game of Life: a pixel brighter than a half is alive. Use it with --iterate.
//! halo 1
float4 pixel(tp_stage s, int x, int y)
{
    int around = 0;
    for (int dy = -1; dy <= 1; dy++) {
        for (int dx = -1; dx <= 1; dx++)
            around += (dx || dy) && tp_read(s, x + dx, y + dy).y > 0.5f;
    }
    float alive = around == 3 || (around == 2 && tp_read(s, x, y).y > 0.5f);
    return (float4)(alive, alive, alive, 1.0f);
}
