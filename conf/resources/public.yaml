# Each is public, sample, or the path of your own file or folder (see docs/data.md).
ignobel: public
science_titles: public
jokes: public
toxic_comments: public
age_of_acquisition: public
humor_norms: public
pos_tagger: public
humour_pairs: public
metaphor_novelty: public
metaphor_crowd: public
bigram_counts: public
wordnet: public
