'use strict';
 