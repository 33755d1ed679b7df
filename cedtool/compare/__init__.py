"""`compare`: do groups or conditions differ in what a result found?"""
