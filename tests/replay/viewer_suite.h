// The viewer's predictions, and its two runs on one scale.
#pragma once

#include <QObject>

class ReplayViewTest : public QObject
{
    Q_OBJECT
private Q_SLOTS:
    void predictions_come_on_request_and_in_the_background();
    void a_range_gets_the_gains_of_its_own_findings();
    void a_replay_under_way_can_be_dropped();
    void what_cannot_be_replayed_is_unknown();
    void two_runs_begin_together_on_one_scale();
    void zoom_pan_and_history_are_linked();
    void keys_go_to_the_active_run();
    void look_and_ranks_are_shared();
    void a_pair_is_reloaded_replaced_and_survives_a_bad_path();
};
