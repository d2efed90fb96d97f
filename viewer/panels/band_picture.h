// One exchange's band with a label on each part, above what the exchange costs alone.
#pragma once

#include "viewer/model/session.h"

#include <QImage>

namespace tlog::view
{

QImage band_picture(const Run &run, Item exchange, int width, double pixel_ratio);

} // namespace tlog::view
