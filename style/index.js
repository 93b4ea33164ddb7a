import './base.css';
import './documents.css';
import './missed.css';
import './variables.css';
