// Turns a row's shares into pixels.
#pragma once

#include "analysis/index/shares.h"
#include "viewer/style/key.h"

class QImage;

namespace tlog::view
{

// Both fill the image's lines from `top` up to `bottom`, as far as the image has them, with a
// column for each of the shares'. What no category covers gets the colour `empty`.

// Each category takes its share of the height, or of the colour at the edge of a wide item.
void paint_stacked(QImage &image, int top, int bottom, const index::Shares &shares, const Key &key,
                   QRgb empty);
// For thin rows: each category takes its share of the colour. But orange and blue would blend to
// the grey of computing, so a pixel is tinted by only one kind of time besides computing, and the
// kinds share out the lines. A column may be two pixels wide.
void paint_blended(QImage &image, int top, int bottom, const index::Shares &shares, const Key &key,
                   QRgb empty);

} // namespace tlog::view
