// The viewer's tests. They share one program, since Qt is slow to compile and link.
#pragma once

#include <QObject>

class ModelTest : public QObject
{
    Q_OBJECT
private Q_SLOTS:
    void scale_keeps_nanoseconds_days_into_a_run();
    void zoom_holds_its_anchor_and_its_limits();
    void ticks_are_round();
    void moments_have_units_and_enough_digits();
    void history_merges_gestures();
    void rank_lists_are_read_or_refused();
    void worker_drops_stale_results();
};

class IndexTest : public QObject
{
    Q_OBJECT
private Q_SLOTS:
    void shares_equal_the_segments_at_every_zoom();
    void rows_of_many_ranks_keep_their_shares();
    void shares_add_up_to_the_report();
    void functions_have_their_shares();
    void arrows_are_counted_and_thinned();
    void only_rare_long_waits_are_listed();
    void durations_fall_into_their_bins();
    void search_goes_round_in_time_order();
    void groups_are_means_and_blocks_are_sums();
};

class DrawingTest : public QObject
{
    Q_OBJECT
private Q_SLOTS:
    void a_wait_is_a_part_of_its_call();
    void the_edges_of_wide_calls_are_straight();
    void crowded_pixels_show_true_shares();
    void a_heat_map_shows_true_shares_and_the_rare_wait();
    void colors_follow_functions();
    void bands_show_hidden_exposed_and_unused();
    void regions_marks_and_arrows_are_drawn();
    void one_sided_calls_and_io_have_their_place();
    void a_collective_lights_up_its_members();
    void the_critical_path_lies_on_the_slow_rank();
    void calls_that_never_returned_stand_out();
    void themes_keep_states_apart_for_the_color_blind();
    void a_dense_screen_gets_its_own_pixels();
};

class CodeTimelineTest : public QObject
{
    Q_OBJECT
private Q_SLOTS:
    void computing_has_the_colors_of_its_functions();
    void short_stretches_show_the_shares_of_their_like();
    void a_rank_opens_into_a_flame_chart();
    void a_selected_function_is_shown_alone();
    void a_stretch_gives_its_functions_and_the_waiting_it_caused();
    void time_without_a_core_and_an_early_end_show();
    void instrumented_functions_are_on_the_first_screen();
    void a_band_adds_up_and_has_a_legend_for_each_part();
    void thin_rows_never_blend_waiting_and_transfer();
    void functions_resemble_no_state();
};

class InteractionTest : public QObject
{
    Q_OBJECT
private Q_SLOTS:
    void the_first_screen_gives_the_figures();
    void a_finding_leads_to_its_worst_instance();
    void the_wheel_zooms_at_the_pointer_and_dragging_pans();
    void keys_move_the_view_and_history_returns();
    void the_overview_chooses_the_view();
    void measuring_limits_the_panels();
    void details_name_the_cause_and_jump_there();
    void keys_step_through_events_and_matches();
    void ranks_are_sorted_filtered_pinned_and_opened();
    void the_profile_sorts_and_leads_to_the_longest();
    void charts_give_their_figures();
    void the_key_list_opens();
};

class NavigationTest : public QObject
{
    Q_OBJECT
private Q_SLOTS:
    void a_chain_leads_through_other_waits_to_the_function();
    void chains_agree_with_the_report_on_each_wait();
    void one_key_draws_the_chain_and_a_second_keeps_it();
    void a_deadlock_is_a_cycle();
    void keys_reach_exactly_one_iteration();
    void two_iterations_share_a_scale();
    void measuring_snaps_and_works_from_the_keyboard();
    void filters_choose_the_messages();
    void a_wavefront_has_hundreds_of_arrows();
    void matches_are_lit_at_every_zoom();
    void search_covers_paths_and_counts();
    void the_toolbar_fits_a_narrow_window();
};

class CodePanelTest : public QObject
{
    Q_OBJECT
private Q_SLOTS:
    void boxes_are_as_wide_as_their_time_or_caused_waiting();
    void bottom_up_has_each_function_s_figures();
    void one_rank_stands_against_the_others();
    void the_chosen_code_outlasts_a_reload_and_reaches_a_figure();
    void code_follows_the_range_the_filter_and_the_zoom();
    void one_click_leads_to_the_guilty_line();
    void graph_tree_source_and_timeline_share_a_selection();
    void moved_sources_are_found_and_remembered();
};

class PanelsTest : public QObject
{
    Q_OBJECT
private Q_SLOTS:
    void the_profile_has_a_table_by_communicator();
    void cards_differ_keep_their_advice_and_take_keys();
    void idle_threads_are_not_called_communication();
    void load_balance_shows_all_time_and_what_ranks_cause();
    void close_durations_spread_over_many_bars();
};

class WindowTest : public QObject
{
    Q_OBJECT
private Q_SLOTS:
    void a_bad_file_leaves_the_window_alive();
    void loading_can_be_cancelled();
    void reloading_keeps_the_zoom_and_the_colours();
    void a_dropped_folder_opens_and_is_remembered();
    void names_are_never_markup();
    void pictures_are_exported();
    void thin_rows_keep_their_names();
    void a_covered_tick_has_no_text();
    void a_figure_names_only_what_it_shows();
};
