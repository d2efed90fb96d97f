// The viewer's predictions, its two runs on one scale, running jobs and figures.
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
    void the_table_gives_the_changes_and_leads_to_the_call();
    void a_function_has_one_colour_in_both_runs();
    void a_running_job_is_followed_and_the_choices_stay();
    void a_view_of_the_end_moves_along_until_it_is_paused();
    void one_of_two_runs_can_be_running();
    void a_figure_has_true_shares_in_every_format();
    void a_figure_of_any_trace_stays_small();
};
