// The analysis's precompiled headers, and the commonest of Qt's.
#include "analysis/precompiled.h"

#include <QApplication>
#include <QBoxLayout>
#include <QLabel>
#include <QMouseEvent>
#include <QPainter>
#include <QWidget>
